//! `.npy` files, from and to NumPy.

use std::fs;

use num_complex::Complex;
use tenspan::dynamic::DynTensor;
use tenspan::prelude::*;
use tenspan::{DType, Error, Result, npy};

use crate::{Hit, Point, fails, hit, python, theirs};

pub const NUMBERS: [&str; 11] = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"];

#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Pair(i16, u16);

/// The numbers 0 to 23 as `[2, 3, 4]`.
pub fn ramp(dtype: DType) -> DynTensor {
    let bytes = Vec::from_iter(0..24);
    DynTensor::from_bytes(DType::U8, &[2, 3, 4], &bytes).unwrap().cast(dtype).unwrap()
}

pub fn hits() -> Tensor<Hit, shape![2, 3]> {
    Tensor::from_fn(extents![2, 3], |[row, column]| hit((3 * row + column) as u8)).unwrap()
}

fn file(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

#[test]
fn every_number_loads_in_each_order_and_byte_order() -> Result<()> {
    for form in ["little-c", "little-f", "big-c", "big-f"] {
        for code in NUMBERS {
            let loaded = npy::load_dyn(theirs(&format!("{code}-{form}.npy")))?;
            let expected = ramp(DType::from_numpy_name(code)?);
            assert_eq!((loaded.dtype(), loaded.shape()), (expected.dtype(), expected.shape()));
            assert_eq!(loaded.is_contiguous(), form.ends_with('c'));
            assert_eq!(loaded.to_tensor()?.as_bytes()?, expected.as_bytes()?, "{code} {form}");
        }
        let halves: Tensor<f16, shape![2, _, 4]> = npy::load(theirs(&format!("f2-{form}.npy")))?;
        assert!(halves.iter().map(|it| it.to_f32()).eq((0..24u8).map(f32::from)));
        let rows: Tensor<[i32; 4], shape![2, 3]> = npy::load(theirs(&format!("i4-{form}.npy")))?;
        assert_eq!(rows[[1, 0]], [12, 13, 14, 15]);
    }
    let columns =
        npy::load_dyn(theirs("u1-big-f.npy"))?.into_typed::<u8, shape![2, 3, 4], ColMajor>()?;
    assert_eq!(columns[[1, 0, 2]], 14);
    Ok(())
}

#[test]
fn masks_scalars_empty_tensors_and_complex_numbers_load() -> Result<()> {
    let masks: Tensor<Mask, shape![3]> = npy::load(theirs("bool.npy"))?;
    assert_eq!(masks.as_slice(), [Mask::TRUE, Mask::FALSE, Mask::TRUE]);
    assert_eq!(npy::load::<f64, ()>(theirs("scalar.npy"))?.as_slice(), [2.5]);
    assert_eq!(npy::load::<f32, shape![_, 3]>(theirs("empty.npy"))?.extents(), [0, 3]);
    assert_eq!(npy::load::<Complex<f32>, shape![2]>(theirs("c8.npy"))?[0], Complex::new(1.0, 2.0));
    assert_eq!(
        npy::load::<Complex<f64>, shape![2]>(theirs("c16.npy"))?[1],
        Complex::new(0.0, -3.5)
    );
    Ok(())
}

#[test]
fn structs_are_matched_by_field_name() -> Result<()> {
    for form in ["", "-big", "-fortran", "-padded", "-v2", "-v3"] {
        let loaded: Tensor<Hit, shape![2, 3]> = npy::load(theirs(&format!("hits{form}.npy")))?;
        assert_eq!(loaded.as_slice(), hits().as_slice(), "{form}");
    }
    assert_eq!(
        npy::load::<Pair, shape![2]>(theirs("pairs.npy"))?.as_slice(),
        [Pair(1, 2), Pair(3, 4)]
    );
    fails(
        npy::load::<Point, shape![_]>(theirs("pairs.npy")),
        "expected {x: f32, y: f32} [_], found {f0: i16, f1: u16} [2]",
    );
    for fields in
        ["('x', '<f4')", "('x', '<f4'), ('x', '<f4')", "('x', '<f4'), ('y', '<f4'), ('z', '<f4')"]
    {
        let header = format!("{{'descr': [{fields}], 'fortran_order': False, 'shape': ()}}");
        fails(npy::read::<Point, ()>(&file(&header, &[0; 12])[..]), "expected {x: f32, y: f32}");
    }
    fails(npy::load_dyn(theirs("hits.npy")), "load it as a tensor of a struct");
    Ok(())
}

#[test]
fn numpy_reads_what_is_saved() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(format!("{name}.npy"));
    for code in NUMBERS {
        npy::save(at(code), &ramp(DType::from_numpy_name(code)?))?;
    }
    npy::save(at("fortran"), ramp(DType::F32).view().permute(&[2, 1, 0])?)?;
    npy::save(at("flipped"), ramp(DType::F32).view().flip(1)?)?;
    npy::save(at("pixels"), &Inline::vector([[1u8, 2, 3], [4, 5, 6]]))?;
    npy::save(at("bool"), View::from(&[255u8, 0, 1]).reinterpret::<Mask>())?;
    npy::save(at("scalar"), &Tensor::full((), 2.5f64)?)?;
    npy::save(at("empty"), &Tensor::<f32, _>::zeros((0usize, 3usize))?)?;
    npy::save(
        at("complex"),
        &Tensor::vector([Complex::new(1.0, 2.0), Complex::new(0.0, -3.5f64)]),
    )?;
    npy::save(at("hits"), &hits())?;
    npy::save(at("pairs"), &Tensor::vector([Pair(1, 2), Pair(3, 4)]))?;
    python("check_npy", folder.path());
    assert_eq!(npy::load::<Hit, shape![2, 3]>(at("hits"))?.as_slice(), hits().as_slice());
    Ok(())
}

#[test]
fn a_stream_gives_one_array_at_a_time() -> Result<()> {
    let mut stream = fs::File::open(theirs("two.npy")).unwrap();
    assert_eq!(npy::read::<i32, shape![_]>(&mut stream)?.as_slice(), [1, 2]);
    assert_eq!(npy::read_dyn(&mut stream)?.get_flat::<f32>(0)?, 3.0);
    assert!(matches!(npy::read_dyn(&mut stream), Err(Error::EndOfStream { .. })));
    assert!(matches!(npy::read::<u8, ()>(&mut stream), Err(Error::EndOfStream { .. })));
    fails(npy::load_dyn(theirs("two.npy")), "goes on after its end");
    let from_python_2 = file("{'descr': '|u1', 'fortran_order': False, 'shape': (2L,), }", &[7, 8]);
    assert_eq!(npy::read::<u8, shape![2]>(&from_python_2[..])?.as_slice(), [7, 8]);
    Ok(())
}

#[test]
fn the_wrong_file_is_named_with_its_cause() {
    let path = theirs("f8-little-c.npy");
    assert_eq!(
        npy::load::<f32, shape![_, 3]>(&path).unwrap_err().to_string(),
        format!("{}: npy::load: expected f32 [_, 3], found f64 [2, 3, 4]", path.display())
    );
    fails(npy::load::<f64, shape![2, 3, 5]>(&path), "expected f64 [2, 3, 5], found f64 [2, 3, 4]");
    fails(npy::load_dyn(theirs("objects.npy")), "pickled objects");
    fails(npy::load_dyn(theirs("text.npy")), "'<U3'");
    fails(npy::load_dyn(theirs("rank9.npy")), "9 axes");
    fails(npy::load_dyn(theirs("archive.npz")), "zip archive");
    let Err(Error::In { error, .. }) = npy::load_dyn(theirs("none.npy")) else { panic!() };
    assert!(
        matches!(*error, Error::Io { error, .. } if error.kind() == std::io::ErrorKind::NotFound)
    );
}

#[test]
fn a_false_header_is_refused_before_any_allocation() {
    let path = tempfile::NamedTempFile::new().unwrap();
    let refused = |bytes: &[u8], text: &str| {
        fs::write(&path, bytes).unwrap();
        fails(npy::load_dyn(&path), text);
        fails(npy::read::<u8, shape![_, _]>(bytes), text);
    };
    let shaped = |shape| {
        file(&format!("{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}"), &[0; 4])
    };
    refused(
        &shaped("(1099511627776, 1024)"),
        "states 1125899906842624 bytes of data, and 4 follow",
    );
    refused(&shaped("(4294967296, 4294967296)"), "overflows");
    refused(&shaped("(-1, 4)"), "no valid 'shape'");
    refused(
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff{",
        "takes 4294967295 bytes, and the limit is 10000",
    );
    refused(b"\x93NUMPY\x04\x00", "version 4.0");
    refused(&file(&"[']',".repeat(1000), &[]), "more than 16 deep");
    refused(&file("{'descr'", &[]), "not a Python dictionary");
    let whole = shaped("(2, 2)");
    (1..whole.len()).for_each(|length| refused(&whole[..length], "truncated"));
    fs::write(&path, "").unwrap();
    fails(npy::load_dyn(&path), "is empty");
}

/// A parser that goes back would read the innermost items 2^30 times.
#[test]
fn a_header_is_read_in_one_pass() {
    for (open, close) in [("[", "]"), ("(", ",)"), ("{1:", "}")] {
        for (last, fault) in [("1", "no valid 'shape'"), ("?", "not a Python dictionary")] {
            let shape = [open.repeat(30), "[1,".into(), "1,".repeat(4800), last.into()].concat();
            let header = format!("{{'descr': '<f4', 'shape': {shape}]{}}}", close.repeat(30));
            fails(npy::read_dyn(&file(&header, &[])[..]), fault);
        }
    }
}

#[test]
fn headers_hold_deep_structs_and_any_name() -> Result<()> {
    macro_rules! nested {
        ($($outer:ident($inner:ty))*) => {$(
            #[derive(Element, Clone, Copy)]
            #[repr(C)]
            struct $outer($inner);
        )*};
    }
    nested!(A(u8) B(A) C(B) D(C) E(D) F(E));
    let (deep, mut saved) = (npy::load::<F, shape![2]>(theirs("deep.npy"))?, Vec::new());
    npy::write(&mut saved, &deep)?;
    assert_eq!(npy::read::<F, shape![2]>(&saved[..])?.view().bytes().to_vec(), [7, 8]);
    fails(npy::load_dyn(theirs("names.npy")), "{it's: u8, a \"\\\n\x01: u8, π😀: u8}");
    Ok(())
}

#[test]
fn a_damaged_file_never_panics() {
    let (whole, mut random) =
        (fs::read(theirs("hits-padded.npy")).unwrap(), fastrand::Rng::with_seed(1));
    let refused = (0..100).filter(|_| {
        let mut bytes = whole.clone();
        bytes[random.usize(..200)] = *random.choice(b"09-,'\\()[]{V\0\xff").unwrap();
        npy::read::<Hit, shape![_, _]>(&bytes[..]).is_err()
    });
    assert!(refused.count() > 60);
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.npy");
    npy::save(&path, &hits())?;
    fails(npy::save(&path, &ramp(DType::BF16)), "bf16 is not a type that NumPy has");
    assert_eq!(npy::load::<Hit, shape![2, 3]>(&path)?.as_slice(), hits().as_slice());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    fails(npy::write(&mut [0u8; 200][..], &hits()), "npy::write: failed to write");
    Ok(())
}
