//! Printing, from the run-time description of the element, so that it needs no bound on it.

use core::any::TypeId;
use core::fmt::{self, Alignment, Formatter, Write};

use super::View;
use crate::element::match_dtype;
use crate::layout::Region;
use crate::{DType, Element, Host, Layout, Mask, Memory, Scalar, Shape};

/// NumPy's limits: above `THRESHOLD` elements, only `EDGE` at each end of an axis are shown.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
const LINE: usize = 75;

/// Writes `f32 [Batch(2), 3] row-major in host memory`.
pub fn describe<T: Element, S: Shape, L: Layout, M: Memory>(
    shape: S,
    f: &mut Formatter<'_>,
) -> fmt::Result {
    write!(f, "{} [", T::DTYPE)?;
    for (axis, extent) in shape.extents().iter().enumerate() {
        f.write_str(if axis > 0 { ", " } else { "" })?;
        match S::OUTLINE.name(axis) {
            Some(name) => write!(f, "{name}({extent})")?,
            None => write!(f, "{extent}")?,
        }
    }
    write!(f, "] {} in {} memory", L::NAME, M::NAME)
}

/// Writes the description, and then the values if they can be read.
pub fn debug<T: Element, S: Shape, L: Layout, M: Memory>(
    view: View<T, S, L, M>,
    f: &mut Formatter<'_>,
) -> fmt::Result {
    describe::<T, S, L, M>(view.shape(), f)?;
    if TypeId::of::<M>() != TypeId::of::<Host>() {
        return Ok(());
    }
    f.write_str(":\n")?;
    // SAFETY: the view borrows its region, which is in host memory.
    unsafe { values(&view.region(), f) }
}

/// Writes the values in nested brackets, with their decimal points in line unless `f` has a width.
/// Its flags apply to each scalar.
///
/// # Safety
///
/// The region's elements are in host memory, and borrowed for reading.
pub unsafe fn values<H>(region: &Region<H>, f: &mut Formatter<'_>) -> fmt::Result {
    if region.count() == 0 {
        return f.write_str("[]");
    }
    let mut printer = Printer {
        dtype: region.dtype,
        extents: &region.extents,
        strides: &region.strides,
        summary: region.count() > THRESHOLD,
        flags: Flags::of(f),
        widest: Width::default(),
    };
    printer.measure(0, region.address);
    printer.write(0, region.address, f)
}

fn repeat(out: &mut dyn Write, character: char, count: usize) -> fmt::Result {
    (0..count).try_for_each(|_| out.write_char(character))
}

/// The characters of a value before its decimal point, and from it on.
#[derive(Clone, Copy, Default)]
struct Width {
    whole: usize,
    fraction: usize,
}

impl Write for Width {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            let in_fraction = self.fraction > 0 || character == '.';
            *(if in_fraction { &mut self.fraction } else { &mut self.whole }) += 1;
        }
        Ok(())
    }
}

/// What stands in a format string's braces, kept so that values can be measured with it too.
#[derive(Clone, Copy)]
struct Flags {
    fill: char,
    align: Option<Alignment>,
    plus: bool,
    zeros: bool,
    width: Option<usize>,
    precision: Option<usize>,
}

impl Flags {
    fn of(f: &Formatter<'_>) -> Self {
        let (fill, align, width, precision) = (f.fill(), f.align(), f.width(), f.precision());
        Self { fill, align, plus: f.sign_plus(), zeros: f.sign_aware_zero_pad(), width, precision }
    }

    fn number(self, value: &dyn fmt::Debug, out: &mut dyn Write) -> fmt::Result {
        let width = self.width.filter(|_| self.zeros).unwrap_or(0);
        self.padded(Alignment::Right, out, &|out| match (self.plus, self.precision) {
            (false, None) => write!(out, "{value:0width$?}"),
            (true, None) => write!(out, "{value:+0width$?}"),
            (false, Some(precision)) => write!(out, "{value:0width$.precision$?}"),
            (true, Some(precision)) => write!(out, "{value:+0width$.precision$?}"),
        })
    }

    /// A precision would cut the word short.
    fn mask(self, value: Mask, out: &mut dyn Write) -> fmt::Result {
        self.padded(Alignment::Left, out, &|out| write!(out, "{value}"))
    }

    fn padded(
        self,
        by_default: Alignment,
        out: &mut dyn Write,
        text: &dyn Fn(&mut dyn Write) -> fmt::Result,
    ) -> fmt::Result {
        let Some(width) = self.width else { return text(out) };
        let mut taken = Width::default();
        text(&mut taken)?;
        let spare = width.saturating_sub(taken.whole + taken.fraction);
        let before = match self.align.unwrap_or(by_default) {
            Alignment::Left => 0,
            Alignment::Center => spare / 2,
            Alignment::Right => spare,
        };
        repeat(out, self.fill, before)?;
        text(out)?;
        repeat(out, self.fill, spare - before)
    }
}

/// Made only by `values`, and given only addresses that its region's indices reach.
struct Printer<'a> {
    dtype: DType,
    extents: &'a [usize],
    strides: &'a [isize],
    summary: bool,
    flags: Flags,
    widest: Width,
}

impl Printer<'_> {
    /// The addresses to show along an axis, with `None` for those that are left out.
    fn shown(
        &self,
        axis: usize,
        first: *const u8,
    ) -> impl Iterator<Item = Option<*const u8>> + use<> {
        let (extent, stride) = (self.extents[axis], self.strides[axis]);
        let cut = self.summary && extent > 2 * EDGE;
        let (head, tail) = if cut { (EDGE, extent - EDGE) } else { (extent, extent) };
        let at = move |index| Some(first.wrapping_offset(stride.wrapping_mul(index as isize)));
        (0..head).map(at).chain(cut.then_some(None)).chain((tail..extent).map(at))
    }

    fn width(&self, address: *const u8) -> Width {
        let mut width = Width::default();
        self.element(self.dtype, address, &mut width).expect("counting cannot fail");
        let total = width.whole + width.fraction;
        match (self.flags.width, self.flags.align) {
            (None, _) => width,
            (Some(_), Some(Alignment::Left)) => Width { whole: 0, fraction: total },
            (Some(_), _) => Width { whole: total, fraction: 0 },
        }
    }

    fn measure(&mut self, axis: usize, first: *const u8) {
        if axis == self.extents.len() {
            let Width { whole, fraction } = self.width(first);
            self.widest.whole = self.widest.whole.max(whole);
            self.widest.fraction = self.widest.fraction.max(fraction);
        } else {
            self.shown(axis, first).flatten().for_each(|address| self.measure(axis + 1, address));
        }
    }

    fn write(&self, axis: usize, first: *const u8, out: &mut dyn Write) -> fmt::Result {
        let (rank, widest) = (self.extents.len(), self.widest);
        if axis == rank {
            let width = self.width(first);
            repeat(out, ' ', widest.whole - width.whole)?;
            self.element(self.dtype, first, out)?;
            return repeat(out, ' ', widest.fraction - width.fraction);
        }
        let per_line = ((LINE - 2 * rank + 1) / (widest.whole + widest.fraction + 1)).max(1);
        out.write_char('[')?;
        for (place, address) in self.shown(axis, first).enumerate() {
            match place {
                0 => {}
                _ if axis + 1 == rank && place % per_line != 0 => out.write_char(' ')?,
                _ => {
                    repeat(out, '\n', (rank - axis - 1).max(1))?;
                    repeat(out, ' ', axis + 1)?;
                }
            }
            match address {
                Some(address) => self.write(axis + 1, address, out)?,
                None => out.write_str("...")?,
            }
        }
        out.write_char(']')
    }

    fn element(&self, dtype: DType, address: *const u8, out: &mut dyn Write) -> fmt::Result {
        macro_rules! read {
            ($ty:ty) => {
                // SAFETY: the address is that of an element of the region, or of a part of one, and
                // `dtype` is its type. A field of a packed struct need not be aligned.
                unsafe { address.cast::<$ty>().read_unaligned() }
            };
        }
        let (flags, precision) = (self.flags, self.flags.precision);
        match_dtype!(dtype, T {
            Signed => flags.number(&read!(T), out),
            Unsigned => flags.number(&read!(T), out),
            HalfFloat => {
                flags.number(&shortest(read!(T).cast(), |x| x.cast::<T>().cast(), precision), out)
            },
            FullFloat => flags.number(&read!(T), out),
            ByteFloat => flags.number(&read!(T).cast::<f32>(), out),
            Mask => flags.mask(read!(T), out),
            DType::Array(array) => {
                let items = (0..array.len).map(|at| (array.element, at * array.element.size()));
                self.list(['[', ']'], items, address, out)
            }
            DType::Struct(record) => {
                let fields = record.fields.iter().map(|field| (field.dtype, field.offset));
                self.list(['(', ')'], fields, address, out)
            }
        })
    }

    fn list(
        &self,
        [open, close]: [char; 2],
        parts: impl Iterator<Item = (DType, usize)>,
        address: *const u8,
        out: &mut dyn Write,
    ) -> fmt::Result {
        out.write_char(open)?;
        for (place, (dtype, offset)) in parts.enumerate() {
            out.write_str(if place > 0 { ", " } else { "" })?;
            self.element(dtype, address.wrapping_add(offset), out)?;
        }
        out.write_char(close)
    }
}

/// The number with the fewest decimals that `round` takes to `value`, so that 0.1 in half precision
/// prints as 0.1. With a precision the value itself is printed.
fn shortest(value: f32, round: fn(f32) -> f32, precision: Option<usize>) -> f32 {
    let scales = core::iter::successors(Some(1.0f64), |scale| Some(scale * 10.0)).take(45);
    let mut candidates =
        scales.map(|scale| (num_traits::Float::round(f64::from(value) * scale) / scale) as f32);
    candidates.find(|&candidate| precision.is_none() && round(candidate) == value).unwrap_or(value)
}
