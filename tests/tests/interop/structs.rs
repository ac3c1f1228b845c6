//! Structs of tensors in safetensors files.

use std::marker::PhantomData;
use std::sync::Arc;

use tenspan::Result;
use tenspan::prelude::*;
use tenspan::safetensors::{Load, Reader, Save, Writer};

use crate::fails;

dim!(Vocabulary);

#[derive(Tensors)]
struct Linear<T: Float, const I: usize, const O: usize, M: Space = Host> {
    weight: Tensor<T, shape![{ I }, { O }], M>,
    bias: Option<Tensor<T, shape![{ O }], M>>,
    #[tensors(skip = T::of(0.5))]
    gain: T,
}

#[derive(Tensors)]
struct Block<M: Space> {
    #[tensors(rename = "attn.c_proj")]
    projection: Linear<f32, 2, 3, M>,
    #[tensors(flatten)]
    pair: Pair<M>,
}

#[derive(Tensors)]
struct Pair<M: Space>(Box<Tensor<u8, (), M>>, Inline<i32, shape![2]>, PhantomData<M>);

#[derive(Tensors)]
struct Model<M: Space> {
    r#type: Arc<Tensor<f16, shape![Vocabulary, _], M>>,
    blocks: Vec<Block<M>>,
    heads: [(Tensor<i64, (), M>,); 2],
    #[tensors(skip)]
    steps: usize,
}

fn model<M: Space>(on: &impl Machine<M>, blocks: u8) -> Result<Model<M>> {
    let block = |n: u8| -> Result<_> {
        let weight = on.upload(&Tensor::from_fn(extents![2, 3], |[i, j]| (i * 3 + j) as f32)?)?;
        let bias = (n == 1).then(|| on.upload(&[7.0; 3])).transpose()?;
        let number = Box::new(on.upload(&Tensor::full((), n)?)?);
        let pair = Pair(number, Inline::vector([n.into(), -1]), PhantomData);
        Ok(Block { projection: Linear { weight, bias, gain: 9.0 }, pair })
    };
    Ok(Model {
        r#type: Arc::new(on.zeros((Vocabulary(5), 4))?),
        blocks: (0..blocks).map(block).collect::<Result<_>>()?,
        heads: [(on.zeros(())?,), (on.upload(&Tensor::full((), 8)?)?,)],
        steps: 3,
    })
}

fn saved(prefix: &str, value: &impl Save) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    Writer::new().tensors(prefix, value)?.write(&mut file)?;
    Ok(file)
}

fn loaded<X: Load<Host>>(file: &[u8], prefix: &str) -> Result<X> {
    Reader::from_bytes(file)?.load_tensors(&Host, prefix)
}

fn round_trip<M: Space>(on: &impl Machine<M>) -> Result<()> {
    // Item 10 sorts before item 2.
    let file = saved("net", &model(on, 12)?)?;
    assert_eq!(file, saved("net.", &model(&Host, 12)?)?);
    let back: Model<M> = Reader::from_bytes(&file)?.load_tensors(on, "net")?;
    assert_eq!(saved("net", &back)?, file);
    assert_eq!(back.blocks[10].pair.0.to_host()?[[]], 10);
    assert_eq!(back.r#type.shape(), (Vocabulary(5), 4));
    assert_eq!((back.steps, back.blocks[0].projection.gain), (0, 0.5));
    Ok(())
}

#[test]
fn a_struct_comes_back_as_it_was_saved() -> Result<()> {
    assert!(loaded::<Model<Host>>(&saved("", &model(&Host, 0)?)?, "")?.blocks.is_empty());
    round_trip(&Host)
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn a_struct_goes_to_a_gpu_and_back() -> Result<()> {
    round_trip(&tenspan_cuda::Gpu::open(0)?)
}

#[test]
fn names_are_the_paths_of_the_fields() -> Result<()> {
    let file = saved("", &model(&Host, 2)?)?;
    let reader = Reader::from_bytes(&file)?;
    let expected = "blocks.0.0 blocks.0.1 blocks.0.attn.c_proj.weight blocks.1.0 blocks.1.1 \
        blocks.1.attn.c_proj.bias blocks.1.attn.c_proj.weight heads.0.0 heads.1.0 type";
    assert_eq!(reader.names().collect::<Vec<_>>().join(" "), expected);
    let part: Linear<f32, 2, 3> = reader.load_tensors(&Host, "blocks.1.attn.c_proj")?;
    assert_eq!((part.weight[[1, 2]], part.bias.unwrap()[0]), (5.0, 7.0));
    Ok(())
}

#[test]
fn a_tensor_that_does_not_fit_is_named() -> Result<()> {
    let (file, part) = (saved("", &model(&Host, 2)?)?, "blocks.1.attn.c_proj");
    let wrong = loaded::<Linear<f32, 3, 2>>(&file, part).err().unwrap().to_string();
    assert_eq!(
        wrong,
        "tensor \"blocks.1.attn.c_proj.weight\": safetensors::load: expected f32 [3, 2], found f32 [2, 3]"
    );
    fails(loaded::<Linear<f64, 2, 3>>(&file, part), "expected f64 [2, 3], found f32 [2, 3]");
    fails(loaded::<Model<Host>>(&file, "net"), "a tensor named \"net.type\"");
    fails(loaded::<Vec<Block<Host>>>(&file, "block"), "expected tensors below \"block\"");
    Ok(())
}

#[test]
fn floats_are_cast_on_request() -> Result<()> {
    let (weight, steps) = (Tensor::matrix([[0.1f32, 1e6]]), Tensor::vector([3i32]));
    let mut file = Vec::new();
    Writer::new().tensor("weight", &weight).tensor("steps", &steps).write(&mut file)?;
    let reader = Reader::from_bytes(&file)?.casting_floats();

    let half: Linear<f16, 1, 2> = reader.load_subset(&Host, "")?;
    assert_eq!(half.weight.as_slice(), [f16::from_f32(0.1), f16::INFINITY]);
    assert_eq!(reader.load::<f32, shape![1, 2]>("weight")?, weight);
    fails(reader.load::<f16, shape![2, 1]>("weight"), "expected f16 [2, 1], found f32 [1, 2]");
    fails(reader.load::<i32, shape![1, 2]>("weight"), "expected i32 [1, 2], found f32 [1, 2]");
    fails(reader.load::<f32, shape![1]>("steps"), "expected f32 [1], found i32 [1]");
    Ok(())
}

#[test]
fn nothing_is_dropped_in_silence() -> Result<()> {
    let (weight, bias) = (Tensor::<f32, _>::zeros(extents![2, 3])?, Tensor::vector([1f32; 3]));
    let file = |names: [&str; 2]| -> Result<_> {
        let mut file = Vec::new();
        Writer::new().tensor(names[0], &weight).tensor(names[1], &bias).write(&mut file)?;
        Ok(file)
    };
    let misspelt = file(["weight", "biases"])?;
    fails(loaded::<Linear<f32, 2, 3>>(&misspelt, ""), "found 1 with none, such as [\"biases\"]");
    let subset: Linear<f32, 2, 3> = Reader::from_bytes(&misspelt)?.load_subset(&Host, "")?;
    assert!(subset.bias.is_none());

    let gap = file(["0.weight", "99999999999.bias"])?;
    let layers = Reader::from_bytes(&gap)?.load_subset::<Vec<Linear<f32, 2, 3>>, _>(&Host, "");
    fails(layers, "expected the item \"1\", found a gap before \"99999999999\"");
    fails(saved("masks", &vec![Some(&bias), None]), "\"masks.1\" holds no tensor");
    Ok(())
}
