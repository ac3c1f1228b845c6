//! safetensors files, from and to the Python package.

use std::fs;

use num_complex::Complex;
use tenspan::prelude::*;
use tenspan::safetensors::{Reader, Writer};
use tenspan::{DType, Result};

use crate::npy::{NUMBERS, ramp};
use crate::{fails, hit, python, theirs};

fn file(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

#[test]
fn every_type_loads_from_each_source() -> Result<()> {
    let path = theirs("all.safetensors");
    let bytes = fs::read(&path).unwrap();
    // SAFETY: nothing writes the file any more.
    let mapped = unsafe { Reader::map(&path) }?;
    for reader in [&Reader::open(&path)?, &Reader::from_bytes(&bytes)?, &mapped] {
        for code in NUMBERS {
            let (loaded, dtype) = (reader.load_dyn(code)?, DType::from_numpy_name(code)?);
            assert_eq!((reader.dtype(code)?, reader.shape(code)?), (dtype, &[2, 3, 4][..]));
            assert_eq!((loaded.name(), loaded.as_bytes()?), (Some(code), ramp(dtype).as_bytes()?));
        }
        assert_eq!(reader.load::<bf16, shape![2, _, 4]>("bf16")?[[1, 2, 3]].to_f32(), 23.0);
        assert_eq!(reader.load::<[u8; 4], shape![2, 3]>("u1")?[[0, 1]], [4, 5, 6, 7]);
        assert_eq!(reader.load::<Complex<f32>, shape![2]>("c8")?[0], Complex::new(1.0, 2.0));
        assert_eq!(
            reader.load::<Mask, shape![2]>("model.mask")?.as_slice(),
            [Mask::TRUE, Mask::FALSE]
        );
        let e4m3 = reader.load::<tenspan::f8e4m3fn, shape![2]>("e4m3")?;
        assert_eq!(e4m3.cast::<f32>().eval()?.as_slice(), [-448.0, 1.0 / 512.0]);
        let e5m2 = reader.load::<tenspan::f8e5m2, shape![2]>("e5m2")?;
        assert_eq!(e5m2.cast::<f32>().eval()?.as_slice(), [57344.0, f32::NEG_INFINITY]);
        assert_eq!(reader.load::<f64, ()>("scalar")?.as_slice(), [2.5]);
        assert_eq!(reader.load::<f32, shape![_, 3]>("empty")?.extents(), [0, 3]);
        assert_eq!((reader.names().len(), &reader.metadata()["format"][..]), (19, "np"));
    }
    assert_eq!(mapped.view::<[f64; 4], shape![2, 3]>("f8")?[[1, 2]], [20.0, 21.0, 22.0, 23.0]);
    assert_eq!(mapped.view_dyn("i2")?.as_bytes()?, ramp(DType::I16).as_bytes()?);
    Ok(())
}

#[test]
fn name_type_and_shape_are_checked() -> Result<()> {
    let reader = Reader::open(theirs("all.safetensors"))?;
    fails(
        reader.load_dyn("mask"),
        r#"expected a tensor named "mask", found 19 others, such as ["model.mask""#,
    );
    fails(
        reader.load::<f32, shape![_, _, 4]>("f2"),
        r#"all.safetensors: tensor "f2": safetensors::load: expected f32 [_, _, 4], found f16 [2, 3, 4]"#,
    );
    fails(reader.load::<f32, shape![24]>("f4"), "expected f32 [24], found f32 [2, 3, 4]");
    fails(reader.load_dyn("scales"), "F8_E8M0");
    fails(reader.view_dyn("f4"), "opened, not mapped");
    Ok(())
}

#[test]
fn only_aligned_data_is_viewed_in_place() -> Result<()> {
    let header = r#"{"x":{"dtype":"U32","shape":[2],"data_offsets":[0,8]}}"#;
    let mut viewed = 0;
    for padding in 0..4 {
        let bytes = file(&format!("{header}{:padding$}", ""), &[1, 0, 0, 0, 2, 0, 0, 0]);
        let (reader, first) =
            (Reader::from_bytes(&bytes)?, bytes[bytes.len() - 8..].as_ptr().cast::<u32>());
        assert_eq!(reader.load::<u32, shape![2]>("x")?.as_slice(), [1, 2]);
        let view = reader.view::<u32, shape![2]>("x");
        if first.is_aligned() {
            assert_eq!(view?.as_ptr(), first);
            viewed += 1;
        } else {
            fails(view, "not aligned to 4 bytes; call `load`");
        }
    }
    assert!(viewed < 4);
    Ok(())
}

#[test]
fn python_reads_what_is_saved() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ours.safetensors");
    let ramps = NUMBERS.map(|code| (code, ramp(DType::from_numpy_name(code).unwrap())));
    let writer = ramps.iter().fold(Writer::new(), |writer, (code, it)| writer.tensor(*code, it));
    writer
        .tensor("a \"näme\"\n", &Tensor::vector([[1u8, 2, 3]]))
        .tensor("bf16", &ramp(DType::BF16))
        .tensor("flipped", ramp(DType::F32).view().flip(1)?)
        .tensor("c8", &Tensor::vector([Complex::new(1.0, 2.0), Complex::new(0.0, -3.5f32)]))
        .tensor("scalar", &Tensor::full((), 2.5f64)?)
        .tensor("empty", &Tensor::<f32, _>::zeros((0usize, 3usize))?)
        .metadata("note", "\"}\\")
        .save(&path)?;
    python("check_safetensors", folder.path());
    // SAFETY: nothing writes the file any more.
    let mapped = unsafe { Reader::map(&path) }?;
    mapped.names().try_for_each(|name| mapped.view_dyn(name).map(drop))
}

#[test]
fn a_false_header_is_refused_at_once() {
    let path = tempfile::NamedTempFile::new().unwrap();
    let refused = |bytes: &[u8], text: &str| {
        fs::write(&path, bytes).unwrap();
        fails(Reader::open(&path), text);
        fails(Reader::from_bytes(bytes), text);
    };
    let sized = |count: u64, end: u64| {
        file(
            &format!(r#"{{"x":{{"dtype":"U8","shape":[{count}],"data_offsets":[0,{end}]}}}}"#),
            &[0; 4],
        )
    };
    refused(&sized(1 << 50, 1 << 50), "states 1125899906842624 bytes of data, and 4 follow");
    refused(&sized(1 << 50, 4), "the header is damaged");
    refused(&sized(u64::MAX, u64::MAX), "overflow");
    refused(&sized(3, 3), "goes on after its end");
    refused(b"version https://git-lfs", "starts with \"version https://git-lfs\"");
    refused(&fs::read(theirs("archive.npz")).unwrap(), "zip archive");
    let whole = sized(4, 4);
    (8..whole.len()).for_each(|length| refused(&whole[..length], "truncated"));
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, x) = (folder.path().join("x.safetensors"), Tensor::vector([1u8]));
    let writer = Writer::new().tensor("x", &x);
    writer.save(&path)?;
    let old = fs::read(&path).unwrap();
    fails(writer.clone().tensor("x", &x).save(&path), "\"x\" is already taken");
    fails(writer.clone().tensor("__metadata__", &x).save(&path), "already taken");
    let hits = Tensor::vector([hit(0)]);
    fails(writer.clone().tensor("y", &hits).save(&path), "tensor \"y\"");
    // This one fails half way, when the view is to be packed.
    fails(
        writer.tensor("y", x.view().try_broadcast((1usize << 58,))?).save(&path),
        "out of host memory",
    );
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (old, 1));
    Ok(())
}

#[test]
fn an_absent_name_costs_little_among_many() -> Result<()> {
    let (x, mut bytes) = (Tensor::vector([1u8]), Vec::new());
    let names = (0..5000).map(|layer| format!("model.{layer}.weight"));
    names.fold(Writer::new(), |writer, name| writer.tensor(name, &x)).write(&mut bytes)?;
    let reader = Reader::from_bytes(&bytes)?;
    let heap = allocation_counter::measure(|| {
        for layer in 1000..6000 {
            let like = if layer < 5000 { format!("model.{layer}.weight") } else { String::new() };
            fails(reader.shape(&format!("net.{layer}.weight")), &format!("such as [\"{like}"));
        }
    });
    assert!(heap.bytes_total < 5000 * 4000, "{heap:?}");
    Ok(())
}
