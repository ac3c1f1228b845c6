//! What a release stored loads, bit for bit, in every later one. The files never change.

use std::fs;
use std::path::{Path, PathBuf};

use num_complex::Complex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tenspan::dynamic::{DynTensor, DynView};
use tenspan::prelude::*;
use tenspan::safetensors::{Reader, Writer};
use tenspan::{DType, Extents, Result, npy};

use crate::hit;

const NOTE: &str = "a \"nöte\"\n";

#[derive(Element, Clone, Copy)]
#[repr(C)]
struct Flagged(i16, Mask, u8);

dim!(Batch);

/// The serde forms that are not a heap tensor.
#[derive(Serialize, Deserialize, Debug, PartialEq)]
struct Settings {
    #[serde(with = "tenspan::serde::shape")]
    input: shape![Batch, 3, _],
    extents: Extents,
    dtypes: Vec<DType>,
    taps: Inline<f32, shape![2]>,
}

fn settings() -> Settings {
    use DType::*;
    let mut dtypes = vec![I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, Mask];
    dtypes.extend([Complex::<f32>::DTYPE, Complex::<f64>::DTYPE]);
    let (input, taps) = ((Batch(8), Const, 300), Inline::vector([0.25, -1.0]));
    Settings { input, extents: Extents::new(&[0, 1 << 20]).unwrap(), dtypes, taps }
}

/// Which formats hold a case. serde holds all, and only a typed tensor reads a struct.
#[derive(Clone, Copy, PartialEq)]
enum Formats {
    All,
    NotNpy,
    NotSafetensors,
    Struct,
}

trait Visit {
    fn case<T: Element, S: Shape, L: Layout>(
        &mut self,
        name: &str,
        formats: Formats,
        view: View<T, S, L>,
    ) -> Result<()>;
}

fn cases(version: &str, to: &mut impl Visit) -> Result<()> {
    use Formats::*;
    if version != "0.1.0" {
        let values = Tensor::vector([-0.0f32, 0.002, 1.5, -448.0]);
        to.case("f8e4m3fn", NotNpy, values.cast::<tenspan::f8e4m3fn>().eval()?.view())?;
        to.case("f8e5m2", NotNpy, values.cast::<tenspan::f8e5m2>().eval()?.view())?;
    }
    macro_rules! integers {
        ($($T:ident)*) => {$(
            to.case(stringify!($T), All, Tensor::matrix([[$T::MIN, 1, 2], [3, 100, $T::MAX]]).view())?;
        )*};
    }
    macro_rules! floats {
        ($($T:ident $formats:ident $tenth:expr;)*) => {$(
            let tiny = $T::from_bits(1);
            let finite = [$tenth, -$T::from_bits(0), tiny, $T::MAX];
            let others = [$T::MIN, $T::INFINITY, $T::NEG_INFINITY, $T::NAN];
            to.case(stringify!($T), $formats, Tensor::matrix([finite, others]).view())?;
        )*};
    }
    integers!(i8 i16 i32 i64 u8 u16 u32 u64);
    floats! {
        f16 All f16::from_bits(0x2e66);
        bf16 NotNpy bf16::from_bits(0x3dcd);
        f32 All 0.1f32;
        f64 All 0.1f64;
    }
    to.case("mask", All, Tensor::vector([Mask::TRUE, Mask::FALSE, Mask::TRUE]).view())?;
    to.case("complex32", All, Tensor::vector([Complex::new(1.5f32, -2.0)]).view())?;
    to.case("complex64", NotSafetensors, Tensor::vector([Complex::new(0.1f64, 3.0)]).view())?;
    to.case("scalar", All, Tensor::full((), 2.5f64)?.view())?;
    to.case("empty", All, Tensor::<f32, _>::zeros((0usize, 3usize))?.view())?;
    let deep = extents![2, 1, 1, 3, 1, 1, 1, 2];
    to.case("rank8", All, Tensor::from_fn(deep, |i| (6 * i[0] + 2 * i[3] + i[7]) as u8)?.view())?;
    to.case("arrays", All, Tensor::vector([[[1u16, 2, 3], [4, 5, 6]], [[7; 3]; 2]]).view())?;
    let matrix = Tensor::matrix([[1i32, 2, 3], [4, 5, 6]]);
    to.case("transposed", All, matrix.view().transpose())?;
    to.case("flipped", All, matrix.view().flip(Last))?;
    to.case("structs", Struct, Tensor::matrix([[hit(0), hit(1)], [hit(2), hit(3)]]).view())?;
    let flagged = [Flagged(-1, Mask::TRUE, 2), Flagged(3, Mask::FALSE, 4)];
    to.case("tuples", Struct, Tensor::vector(flagged).view())
}

fn folder(version: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("releases").join(version).join("stored")
}

/// The value from JSON, and from postcard.
fn deserialized<V: DeserializeOwned>(folder: &Path, name: &str) -> [V; 2] {
    let read = |ending| fs::read(folder.join(name).with_extension(ending)).unwrap();
    [
        serde_json::from_slice(&read("json")).unwrap(),
        postcard::from_bytes(&read("postcard")).unwrap(),
    ]
}

fn serialize(folder: &Path, name: &str, value: &impl Serialize) {
    let path = folder.join(name);
    fs::write(path.with_extension("json"), serde_json::to_vec(value).unwrap()).unwrap();
    fs::write(path.with_extension("postcard"), postcard::to_allocvec(value).unwrap()).unwrap();
}

fn bytes(view: DynView) -> Result<Vec<u8>> {
    Ok(view.to_tensor()?.as_bytes()?.into())
}

struct Check {
    folder: PathBuf,
    reader: Reader<'static>,
    in_reader: usize,
}

impl Visit for Check {
    fn case<T: Element, S: Shape, L: Layout>(
        &mut self,
        name: &str,
        formats: Formats,
        view: View<T, S, L>,
    ) -> Result<()> {
        let (mut typed, mut dynamic) = (Vec::<Tensor<T, S>>::new(), Vec::<DynTensor>::new());
        let (path, expected) = (self.folder.join(name).with_extension("npy"), DynView::from(view));
        typed.extend(deserialized(&self.folder, name));
        if formats != Formats::Struct {
            dynamic.extend(deserialized(&self.folder, name));
        }
        if formats != Formats::NotNpy {
            typed.push(npy::load(&path)?);
        }
        if matches!(formats, Formats::All | Formats::NotSafetensors) {
            dynamic.push(npy::load_dyn(&path)?);
        }
        if matches!(formats, Formats::All | Formats::NotNpy) {
            typed.push(self.reader.load(name)?);
            dynamic.push(self.reader.load_dyn(name)?);
            self.in_reader += 1;
        }

        for loaded in typed.iter().map(DynView::from) {
            assert_eq!(loaded.shape(), expected.shape(), "{name}");
            assert_eq!(bytes(loaded)?, bytes(expected)?, "{name}");
        }
        // A dynamic tensor has an array element as trailing axes.
        let (mut dtype, mut shape) = (T::DTYPE, expected.shape().to_vec());
        while let DType::Array(array) = dtype {
            shape.push(array.len);
            dtype = array.element;
        }
        for loaded in &dynamic {
            assert_eq!((loaded.dtype(), loaded.shape()), (dtype, &shape[..]), "{name}");
            assert_eq!(bytes(loaded.view())?, bytes(expected)?, "{name}");
        }
        Ok(())
    }
}

#[test]
fn what_each_release_stored_loads() -> Result<()> {
    ["0.1.0", "0.2.0"].into_iter().try_for_each(check_release)
}

fn check_release(version: &str) -> Result<()> {
    let folder = folder(version);
    assert_eq!(deserialized::<Settings>(&folder, "settings"), [settings(), settings()]);
    let reader = Reader::open(folder.join("all.safetensors"))?;
    assert_eq!(reader.metadata()["note"], NOTE);
    let mut check = Check { folder, reader, in_reader: 0 };
    cases(version, &mut check)?;
    assert_eq!(check.in_reader, check.reader.names().len());
    Ok(())
}

struct Store {
    folder: PathBuf,
    for_writer: Vec<DynTensor>,
}

impl Visit for Store {
    fn case<T: Element, S: Shape, L: Layout>(
        &mut self,
        name: &str,
        formats: Formats,
        view: View<T, S, L>,
    ) -> Result<()> {
        serialize(&self.folder, name, &view);
        if formats != Formats::NotNpy {
            npy::save(self.folder.join(name).with_extension("npy"), view)?;
        }
        if matches!(formats, Formats::All | Formats::NotNpy) {
            self.for_writer.push(DynView::from(view).to_tensor()?.with_name(name));
        }
        Ok(())
    }
}

#[test]
#[ignore = "is run once, at a release"]
fn write_this_release() -> Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    let mut store = Store { folder: folder(version), for_writer: Vec::new() };
    fs::create_dir(&store.folder).expect("a release's folder with no files stored yet");
    serialize(&store.folder, "settings", &settings());
    cases(version, &mut store)?;
    let (named, writer) = (store.for_writer.iter(), Writer::new().metadata("note", NOTE));
    let writer = named.fold(writer, |writer, it| writer.tensor(it.name().unwrap(), it));
    writer.save(store.folder.join("all.safetensors"))
}
