//! DLPack structs as C code makes and reads them. `python/tests` has the real producers.

use std::ffi::c_void;
use std::ptr::{NonNull, null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tenspan::dlpack::{self, Export, Managed};
use tenspan::dynamic::{DynShared, DynTensor};
use tenspan::prelude::*;
use tenspan::{DType, Result};

use crate::{fails, hit};

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *const AtomicUsize,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    data: *mut c_void,
    device: [i32; 2],
    ndim: i32,
    dtype: [u8; 2],
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// Owns the numbers 0 to 11, and counts the calls of its deleter.
struct Producer {
    numbers: *mut [i32; 12],
    deleted: AtomicUsize,
}

impl Producer {
    fn new() -> Self {
        let numbers = Box::into_raw(Box::new(std::array::from_fn(|at| at as i32)));
        Self { numbers, deleted: 0.into() }
    }

    fn offer(
        &self,
        shape: &'static [i64],
        strides: &'static [i64],
        edit: impl FnOnce(&mut Versioned),
    ) -> Result<Managed> {
        unsafe extern "C" fn delete(raw: *mut Versioned) {
            // SAFETY: `offer` leaked the box, and each test keeps its producer to the end.
            unsafe { (*Box::from_raw(raw).context).fetch_add(1, SeqCst) };
        }
        let mut raw = Box::new(Versioned {
            version: [1, 3],
            context: &self.deleted,
            deleter: Some(delete),
            flags: 0,
            data: self.numbers.cast(),
            device: [1, 0],
            ndim: shape.len() as i32,
            dtype: [0, 32],
            lanes: 1,
            shape: shape.as_ptr(),
            strides: if strides.is_empty() { null() } else { strides.as_ptr() },
            byte_offset: 0,
        });
        edit(&mut raw);
        // SAFETY: the struct is new, and stays inside the numbers or is refused.
        unsafe { Managed::from_versioned(NonNull::from(Box::leak(raw)).cast()) }
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        // SAFETY: `new` leaked the box.
        drop(unsafe { Box::from_raw(self.numbers) });
    }
}

fn import(managed: Result<Managed>) -> Result<DynShared> {
    // SAFETY: only imports touch the memory in these tests.
    unsafe { dlpack::import(managed?) }
}

fn import_mut(managed: Result<Managed>) -> Result<DynTensor> {
    // SAFETY: as in `import`.
    unsafe { dlpack::import_mut(managed?) }
}

fn values(managed: Result<Managed>) -> Result<Vec<i32>> {
    let tensor = import(managed)?;
    (0..tensor.len()).map(|at| tensor.get_flat(at)).collect()
}

#[test]
fn strides_and_offsets_are_read_as_the_standard_says() -> Result<()> {
    let c = Producer::new();
    assert_eq!(values(c.offer(&[2, 3], &[], |_| ()))?, [0, 1, 2, 3, 4, 5]);
    let reversed = c.offer(&[3, 4], &[4, -1], |it| it.byte_offset = 12);
    assert_eq!(values(reversed)?, [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8]);
    let as_cupy_wrote_it = c.offer(&[3], &[(1 << 62) - 1], |it| it.byte_offset = 8);
    assert_eq!(values(as_cupy_wrote_it)?, [2, 1, 0]);
    let mixed = c.offer(&[2, 3, 2], &[-1, 4, 2], |it| it.byte_offset = 4);
    assert_eq!(values(mixed)?, [1, 3, 5, 7, 9, 11, 0, 2, 4, 6, 8, 10]);
    assert_eq!(values(c.offer(&[], &[], |it| (it.shape, it.byte_offset) = (null(), 8)))?, [2]);
    assert!(values(c.offer(&[0], &[], |it| it.data = null_mut()))?.is_empty());
    for strides in [&[1, 1], &[i64::MAX, 1]] {
        let row = import(c.offer(&[1, 7], strides, |_| ()))?;
        assert!(row.view().typed::<i32, shape![1, 7], RowMajor>().is_ok());
    }
    assert_eq!(c.deleted.load(SeqCst), 8);
    Ok(())
}

#[test]
fn any_nonzero_byte_is_true() -> Result<()> {
    let (c, mut bytes) = (Producer::new(), [255u8, 0]);
    let masks = c.offer(&[2], &[], |it| (it.data, it.dtype) = (bytes.as_mut_ptr().cast(), [6, 8]));
    let floats = import(masks)?.cast(DType::F32)?;
    assert_eq!((floats.get_flat::<f32>(0)?, floats.get_flat::<f32>(1)?), (1.0, 0.0));
    Ok(())
}

#[test]
fn a_false_struct_is_refused_and_deleted_once() {
    let c = Producer::new();
    let edited = |edit: fn(&mut Versioned)| import(c.offer(&[2], &[], edit));
    fails(edited(|it| it.version = [2, 0]), "expected DLPack 1.x, found 2.0");
    fails(edited(|it| it.device = [2, 0]), "expected host memory, found CUDA device memory");
    fails(edited(|it| it.dtype = [14, 8]), "type code 14, 8 bits");
    fails(edited(|it| it.lanes = 2), "2 lanes");
    fails(edited(|it| it.ndim = -1), "the rank is -1");
    fails(edited(|it| it.ndim = 9), "9 axes");
    fails(edited(|it| it.shape = null()), "the shape is null");
    fails(edited(|it| it.data = null_mut()), "is null");
    fails(edited(|it| it.byte_offset = 2), "not aligned to 4");
    fails(edited(|it| it.byte_offset = u64::MAX), "overflows");
    fails(import(c.offer(&[-2], &[], |_| ())), "[-2]");
    fails(import(c.offer(&[1 << 32, 1 << 32], &[0, 0], |_| ())), "overflows");
    fails(import(c.offer(&[2], &[i64::MAX], |_| ())), "overflows");
    assert_eq!(c.deleted.load(SeqCst), 13);
}

#[test]
fn flagged_and_self_overlapping_imports_are_read_only() -> Result<()> {
    let c = Producer::new();
    fails(import_mut(c.offer(&[2], &[], |it| it.flags = 1)), "read-only");
    fails(import_mut(c.offer(&[2, 2], &[1, 1], |_| ())), "read-only");
    assert_eq!(values(c.offer(&[2, 2], &[1, 1], |it| it.flags = 1))?, [0, 1, 1, 2]);
    fails(import(c.offer(&[2], &[], |_| ()))?.try_unshare(), "read-only");
    Ok(())
}

#[test]
fn two_imports_of_one_buffer_cannot_race() -> Result<()> {
    let c = Producer::new();
    let (matrix, transposed) =
        (|| c.offer(&[3, 3], &[], |_| ()), || c.offer(&[3, 3], &[1, 3], |_| ()));
    let readers = (import(matrix())?, import(transposed())?);
    fails(import_mut(matrix()), "overlap another import");
    drop(readers);
    let mut writer = import_mut(matrix())?;
    fails(import(transposed()), "overlap another import");
    assert_eq!(values(c.offer(&[3], &[], |it| it.byte_offset = 36))?, [9, 10, 11]);
    writer.set_flat(1, -1)?;
    std::thread::spawn(|| drop(writer)).join().unwrap();
    assert_eq!(values(transposed())?[3], -1);
    Ok(())
}

#[test]
fn an_export_owns_its_tensor_until_the_last_deleter() -> Result<()> {
    let c = Producer::new();
    let export = Export::new(import_mut(c.offer(&[3, 4], &[], |_| ()))?)?;
    // SAFETY: host memory needs no stream, and nothing writes it.
    let (versioned, legacy) = unsafe { (export.versioned(None)?, export.legacy(None)?) };
    assert!(!versioned.is_legacy() && legacy.is_legacy() && !versioned.is_read_only());
    drop((export, versioned));
    assert_eq!(c.deleted.load(SeqCst), 0);
    drop(legacy);
    assert_eq!(c.deleted.load(SeqCst), 1);
    Ok(())
}

#[test]
fn eight_bit_floats_have_dlpack_s_codes() -> Result<()> {
    for (dtype, code) in [(DType::F8E4M3FN, 10), (DType::F8E5M2, 12)] {
        let shared = DynTensor::from_bytes(dtype, &[2], &[1, 2])?.share();
        // SAFETY: host memory needs no stream. The struct is read, and then deleted once.
        unsafe {
            let raw = Export::read_only(&shared)?
                .versioned(None)?
                .into_raw()
                .cast::<Versioned>()
                .as_ptr();
            assert_eq!((*raw).dtype, [code, 8]);
            (*raw).deleter.unwrap()(raw);
        }
    }
    Ok(())
}

#[test]
fn an_export_fills_in_the_struct() -> Result<()> {
    let shared = DynTensor::from(Tensor::vector([[bf16::ONE; 3]; 4])).share().flip(0)?;
    let export = Export::read_only(&shared)?;
    // SAFETY: host memory needs no stream. The struct is read, and then deleted once.
    unsafe {
        fails(export.legacy(None), "read-only");
        let raw = export.versioned(None)?.into_raw().cast::<Versioned>().as_ptr();
        let it = &*raw;
        assert_eq!(
            (it.version, it.flags, it.device, it.dtype, it.lanes),
            ([1, 0], 1, [1, 0], [4, 16], 1)
        );
        assert_eq!((it.data.cast_const().cast(), it.byte_offset, it.ndim), (shared.as_ptr(), 0, 2));
        assert_eq!(
            [it.shape, it.strides].map(|it| it.cast::<[i64; 2]>().read()),
            [[4, 3], [-3, 1]]
        );
        it.deleter.unwrap()(raw);
    }
    drop(export);
    shared.try_unshare()?;

    // SAFETY: as above.
    let legacy = unsafe { Export::new(Tensor::vector([5, 6]))?.legacy(None) };
    assert_eq!(values(legacy)?, [5, 6]);
    assert_eq!(Export::new(Tensor::vector([hit(1)])).unwrap_err().value.len(), 1);
    Ok(())
}

#[test]
fn many_imports_live_at_once() -> Result<()> {
    let (c, mut numbers) = (Producer::new(), vec![0i32; 80_000]);
    let first = numbers.as_mut_ptr();
    let at = |index| c.offer(&[1], &[], |it| it.data = first.wrapping_add(index).cast());
    let readers: Vec<_> = (0..40_000).map(|index| import(at(index / 2))).collect::<Result<_>>()?;
    let writers: Vec<_> =
        (40_000..80_000).map(|index| import_mut(at(index))).collect::<Result<_>>()?;
    fails(import_mut(at(12_345)), "overlap another import");
    fails(import(at(54_321)), "overlap another import");
    drop((readers, writers));
    import_mut(c.offer(&[80_000], &[], |it| it.data = first.cast())).map(drop)
}
