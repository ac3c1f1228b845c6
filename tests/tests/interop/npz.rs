//! `.npz` archives from NumPy.

use std::fs;

use tenspan::npz::Reader;
use tenspan::prelude::*;
use tenspan::{DType, Result};

use crate::npy::{NUMBERS, hits, ramp};
use crate::{Hit, fails, theirs};

static_assertions::assert_impl_all!(Reader: Send, Sync);

/// An archive of one member, with another unpacked size in both of its headers.
fn stating(name: &str, size: u32) -> Vec<u8> {
    let mut bytes = fs::read(theirs(name)).unwrap();
    let directory = bytes.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    for at in [22, directory + 24] {
        bytes[at..][..4].copy_from_slice(&size.to_le_bytes());
    }
    bytes
}

#[test]
fn every_array_loads_by_name() -> Result<()> {
    for name in ["archive.npz", "compressed.npz", "piped.npz"] {
        let bytes = fs::read(theirs(name)).unwrap();
        for reader in [Reader::open(theirs(name))?, Reader::from_bytes(&bytes)?] {
            for code in NUMBERS {
                let (loaded, dtype) = (reader.load_dyn(code)?, DType::from_numpy_name(code)?);
                assert_eq!((reader.dtype(code)?, &*reader.shape(code)?), (dtype, &[2, 3, 4][..]));
                assert_eq!(loaded.name(), Some(code));
                assert_eq!(loaded.as_bytes()?, ramp(dtype).as_bytes()?);
            }
            assert_eq!(reader.load::<Hit, shape![2, 3]>("hits")?.as_slice(), hits().as_slice());
            let turned = reader.load::<f32, shape![2, _, 4]>("layer/größe.npy")?;
            assert!(turned.iter().copied().eq((0..24u8).map(f32::from)));
            assert_eq!(
                reader.load::<Mask, shape![2]>("arr_0")?.as_slice(),
                [Mask::TRUE, Mask::FALSE]
            );
            assert_eq!(reader.load::<f64, ()>("scalar")?.as_slice(), [2.5]);
            assert_eq!(reader.load::<f32, shape![_, 3]>("empty")?.extents(), [0, 3]);
            fails(reader.load_dyn("objects"), "pickled objects");
            assert_eq!(reader.names().len(), 17);
        }
    }
    assert_eq!(Reader::open(theirs("nothing.npz"))?.names().len(), 0);
    let appended = Reader::open(theirs("appended.npz"))?;
    assert_eq!((appended.names().len(), appended.load::<u8, shape![1]>("x")?[0]), (1, 2));
    Ok(())
}

#[test]
fn an_array_is_unpacked_straight_into_its_tensor() -> Result<()> {
    let reader = Reader::open(theirs("zeros.npz"))?;
    let heap = allocation_counter::measure(|| {
        assert_eq!(reader.load_dyn("zeros").unwrap().len(), 20_000_000);
    });
    assert!(heap.bytes_max < 20_200_000, "{heap:?}");
    Ok(())
}

#[test]
fn the_wrong_file_name_or_type_is_named() -> Result<()> {
    let reader = Reader::open(theirs("compressed.npz"))?;
    fails(
        reader.load::<f32, shape![_]>("f2"),
        r#"compressed.npz: array "f2": npz::load: expected f32 [_], found f16 [2, 3, 4]"#,
    );
    fails(reader.load_dyn("my.hits"), r#"named "my.hits", found 17 others, such as ["hits""#);
    fails(Reader::open(theirs("bool.npy")), "bool.npy: npz::open: this is not an .npz archive");
    fails(Reader::open(theirs("model.pt")), "has no .npy file");
    fails(Reader::open(theirs("bzip2.npz"))?.load_dyn("x"), "neither stored nor deflated");
    Ok(())
}

#[test]
fn a_member_that_belies_its_headers_is_refused_in_little_memory() {
    let cases = [
        (fs::read(theirs("long.npz")).unwrap(), "states 24 bytes of data, and 1000024 follow"),
        (stating("long.npz", 128 + 24), "larger than its declared"),
        (fs::read(theirs("huge.npz")).unwrap(), "states 4000000000 bytes of data, and 24 follow"),
        (stating("huge.npz", 128 + 4_000_000_000), "states 4000000128 bytes, which"),
    ];
    for (bytes, text) in cases {
        let load = || fails(Reader::from_bytes(&bytes).and_then(|it| it.load_dyn("x")), text);
        assert!(allocation_counter::measure(load).bytes_max < 200_000, "{text}");
    }
}

#[test]
fn damage_never_gives_other_values() {
    let (mut random, expected) = (fastrand::Rng::with_seed(6), ramp(DType::I8));
    for name in ["archive.npz", "compressed.npz"] {
        let whole = fs::read(theirs(name)).unwrap();
        let refused = (0..300).filter(|&at| {
            let mut bytes = whole.clone();
            bytes[at] ^= 1 << random.u8(..8);
            let loaded = Reader::from_bytes(&bytes).and_then(|it| it.load_dyn("i1"));
            loaded
                .map(|it| assert_eq!(it.as_bytes().unwrap(), expected.as_bytes().unwrap()))
                .is_err()
        });
        assert!(refused.count() > 90, "{name}");
        for length in [4, 100, whole.len() / 2, whole.len() - 4] {
            fails(Reader::from_bytes(&whole[..length]), "truncated");
        }
    }
}
