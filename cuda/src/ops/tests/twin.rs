//! A tensor with a random layout, as the same bytes on the host and on a GPU.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::Range;

use tenspan::backend::{Region, span};
use tenspan::{DType, Element, Extents, Host, MAX_RANK, Span, Strided};

use super::backend::{download, upload};
use super::cases::Case;
use super::operands::{Operand, Role, Sample};
use super::shapes::Axes;
use crate::storage::{Allocation, Device};

/// The bytes on each side of a tensor that must stay as they are.
const GUARD: usize = 64;

type Lent<'a, O, M> =
    Span<<O as Operand>::Borrow<'a>, <<O as Operand>::Axes as Axes>::Shape, Strided, M>;

pub(super) struct Twin<O> {
    host: Original,
    device: Allocation,
    operand: PhantomData<O>,
}

impl<O: Operand> Twin<O> {
    pub fn new(case: &mut Case) -> Self {
        let mut host = Original::new(case, O::Element::DTYPE, O::Axes::AXES, O::ROLE);
        let [mut common, mut rare] = O::values(case);
        host.fill(case, as_bytes(&mut common), as_bytes(&mut rare));
        let device = upload(&case.gpu, as_bytes(&mut host.words));
        case.backend.confine(&device, host.used.clone(), O::ROLE == Role::Output);
        Self { host, device, operand: PhantomData }
    }

    pub fn on_host(&mut self) -> Lent<'_, O, Host> {
        let base = self.host.words.as_mut_ptr().cast();
        // SAFETY: the layout has the operand's element and rank, and lies aligned in the words,
        // which are borrowed. Only an output is lent mutably, and it has no element twice.
        unsafe { Span::from_region(self.host.region(base, ())) }
    }

    pub fn on_device(&mut self) -> Lent<'_, O, Device> {
        let (base, handle) = (self.device.address(), self.device.handle());
        // SAFETY: as on the host, with a copy of the words.
        unsafe { Span::from_region(self.host.region(base.as_ptr(), handle)) }
    }

    /// Compares all bytes, those around and between the elements too.
    pub fn assert_agrees(&mut self, name: &str, is_near: &dyn Fn(f64, f64) -> bool) {
        let expected = as_bytes(&mut self.host.words);
        let actual = download(&self.device, expected.len());
        if actual == expected {
            return;
        }
        let (Range { start, end }, size) = (self.host.used.clone(), size_of::<O::Element>());
        let guarded = actual[..start] == expected[..start] && actual[end..] == expected[end..];
        assert!(guarded, "wrong result: bytes around `{name}` have changed");
        for at in (start..end).step_by(size) {
            let (a, b) = (&actual[at..at + size], &expected[at..at + size]);
            if a != b {
                // SAFETY: each slice has the size of an element, which is valid for any bytes.
                let [a, b] =
                    [a, b].map(|it| unsafe { it.as_ptr().cast::<O::Element>().read_unaligned() });
                let near = a.rounded().zip(b.rounded()).is_some_and(|(a, b)| is_near(a, b));
                assert!(near, "wrong result: `{name}` has {a:?} at byte {at}, not {b:?}");
            }
        }
    }
}

impl<O> Debug for Twin<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Region { address, dtype, extents, strides, .. } = self.host.layout;
        let (first, strides) = (address.addr(), &strides[..extents.len()]);
        write!(f, "{dtype} {extents:?} from byte {first}, with strides {strides:?}")
    }
}

/// The host's half. It has no type, so that this code is compiled once.
struct Original {
    words: Vec<u64>,
    /// Its address is the offset of the first element.
    layout: Region<()>,
    /// The bytes from the lowest element to the highest.
    used: Range<usize>,
}

impl Original {
    /// A packed tensor, perhaps permuted, cropped, flipped, stepped or misaligned.
    fn new(case: &mut Case, dtype: DType, axes: &[usize], role: Role) -> Self {
        let extents = Extents::from_fn(axes.len(), |at| case.extents[axes[at]]);
        let (random, size) = (&mut case.random, dtype.size());
        let odds = case.tidiness * if role == Role::Output { 3 } else { 1 };
        let [permuted, cropped, flipped] = [odds, odds, odds + 1].map(|it| random.u8(..it) == 0);
        let mut order: Vec<_> = (0..axes.len()).rev().collect();
        if permuted {
            random.shuffle(&mut order);
        }
        let (mut strides, mut stride) = ([0; MAX_RANK], size as isize);
        for axis in order {
            let is_kept = axis % 2 == 0;
            if role == Role::Stretched && random.u8(..3) == 0 || role == Role::Weight && is_kept {
                continue;
            }
            let cropped = cropped && extents[axis] > 1;
            stride *= if cropped && random.u8(..8) == 0 { 2 } else { 1 };
            strides[axis] = if flipped && random.bool() { -stride } else { stride };
            let gap = if cropped && random.bool() { random.usize(..4) } else { 0 };
            stride *= (extents[axis] + gap) as isize;
        }
        let span = span(&extents, &strides, size).unwrap();
        let first = GUARD + if cropped { random.usize(..32) * dtype.align() } else { 0 };
        let used = first..first + span.len();
        let address = std::ptr::without_provenance_mut(first + span.start.unsigned_abs());
        let mut words = vec![0; (used.end + GUARD).div_ceil(8)];
        let bytes = as_bytes(&mut words);
        bytes[..used.start].fill(0xff);
        bytes[used.end..].fill(0xff);
        Self { words, layout: Region { address, dtype, extents, strides, handle: () }, used }
    }

    /// Joins random stretches of the `common` elements, which is quick even in a debug build, and
    /// puts about one of the `rare` ones into each row.
    fn fill(&mut self, case: &mut Case, common: &[u8], rare: &[u8]) {
        let (size, used, row) = (self.layout.dtype.size(), self.used.clone(), case.row());
        let (random, bytes) = (&mut case.random, &mut as_bytes(&mut self.words)[used]);
        for piece in bytes.chunks_mut(common.len() / size / 4 * size) {
            let start = random.usize(..(common.len() - piece.len()) / size) * size;
            piece.copy_from_slice(&common[start..][..piece.len()]);
        }
        let count = bytes.len() / size;
        for value in rare.chunks(size).cycle().take(count.div_ceil(row.max(32))) {
            bytes[random.usize(..count) * size..][..size].copy_from_slice(value);
        }
    }

    fn region<H>(&self, base: *mut u8, handle: H) -> Region<H> {
        let Region { address, dtype, extents, strides, .. } = self.layout;
        Region { address: base.wrapping_add(address.addr()), dtype, extents, strides, handle }
    }
}

pub(super) fn as_bytes<T: Element>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: an element has no padding, and is valid for any bytes.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}
