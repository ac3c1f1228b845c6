//! GPT-2's weights, and the way from tokens to logits.

use std::path::Path;

use tenspan::Result;
use tenspan::prelude::*;
use tenspan::safetensors::Reader;

/// The number of different tokens.
pub const VOCABULARY: usize = 50257;
/// The token that ends a document.
pub const END_OF_TEXT: u32 = 50256;
/// The longest text that the model knows positions for.
pub const MAX_TOKENS: usize = 1024;

dim! {
    /// The texts that run side by side.
    pub Batch,
    /// The new tokens of each text.
    pub Seq,
    /// The tokens that a cache has room for.
    pub Ctx,
}

/// Some tokens of each text.
pub type Tokens<M = Host> = Tensor<i64, shape![Batch, Seq], M>;
/// How likely each token is to come next. The vocabulary is odd, so only a pitch aligns the rows.
pub type Logits<T, M> = Tensor<T, shape![Batch, { VOCABULARY }], M, Pitched>;
/// Where each new token stands in its text.
pub type Positions<M> = Tensor<i32, shape![Seq], M>;
/// One block's keys and values, for 12 heads.
pub type Cache<T, M> = Tensor<T, shape![2, Batch, 12, Ctx, 64], M>;
type Hidden<T, M> = Tensor<T, shape![Batch, Seq, 768], M>;

/// GPT-2 of width 768, with any number of blocks. The derive finds each field in the file by name.
#[derive(Tensors)]
pub struct Model<T: Float, M: Space> {
    #[tensors(rename = "wte.weight")]
    pub(super) tokens: Tensor<T, shape![{ VOCABULARY }, 768], M>,
    #[tensors(rename = "wpe.weight")]
    pub(super) positions: Tensor<T, shape![{ MAX_TOKENS }, 768], M>,
    #[tensors(rename = "h")]
    pub(super) blocks: Vec<Block<T, M>>,
    pub(super) ln_f: Norm<T, M>,
}

#[derive(Tensors)]
pub(super) struct Block<T: Float, M: Space> {
    pub ln_1: Norm<T, M>,
    #[tensors(rename = "attn.c_attn")]
    pub qkv: Linear<T, 768, 2304, M>,
    #[tensors(rename = "attn.c_proj")]
    pub out: Linear<T, 768, 768, M>,
    pub ln_2: Norm<T, M>,
    #[tensors(rename = "mlp.c_fc")]
    pub up: Linear<T, 768, 3072, M>,
    #[tensors(rename = "mlp.c_proj")]
    pub down: Linear<T, 3072, 768, M>,
}

#[derive(Tensors)]
pub(super) struct Linear<T: Float, const IN: usize, const OUT: usize, M: Space> {
    pub weight: Tensor<T, shape![{ IN }, { OUT }], M>,
    pub bias: Tensor<T, shape![{ OUT }], M>,
}

#[derive(Tensors)]
pub(super) struct Norm<T: Float, M: Space> {
    pub weight: Tensor<T, shape![768], M>,
    pub bias: Tensor<T, shape![768], M>,
}

impl<T: Float, M: Space> Model<T, M> {
    /// Reads a safetensors file of any float type. Each tensor's shape is held against its field's.
    pub fn load(on: &impl Machine<M>, path: &Path) -> Result<Self> {
        let file = Reader::open(path)?.casting_floats();
        let is_wrapped = file.names().any(|name| name.starts_with("transformer."));
        // The files also hold attention masks, which are not needed.
        file.load_subset(on, if is_wrapped { "transformer" } else { "" })
    }

    /// Adds `tokens` to the caches, and writes the logits of the token after the last.
    pub(super) fn forward(
        &self,
        tokens: View<i64, shape![Batch, Seq], impl Layout, M>,
        positions: &Positions<M>,
        caches: &mut [Cache<T, M>],
        logits: &mut Logits<T, M>,
    ) -> Result<()> {
        let mut x = self.tokens.take(Axis::<0>, tokens)?;
        let places = self.positions.take(Axis::<0>, positions)?;
        x.update(|x| x + &places)?;
        for (block, cache) in self.blocks.iter().zip(caches) {
            block.forward(&mut x, positions, cache)?;
        }
        let last = self.ln_f.apply(x.view().slice(Seq, x.extent(Seq) - 1..)?)?;
        last.view().index_axis(Seq, 0).matmul_into(self.tokens.transpose(), logits)
    }
}

impl<T: Float, M: Space> Block<T, M> {
    // A step's time on a GPU goes by its number of kernels. So a bias is never added on its own, but
    // in the expression that next reads the product.
    fn forward(
        &self,
        x: &mut Hidden<T, M>,
        positions: &Positions<M>,
        cache: &mut Cache<T, M>,
    ) -> Result<()> {
        let out = self.attend(self.ln_1.apply(&*x)?, positions, cache)?.matmul(&self.out.weight)?;
        let attended = &out + &self.out.bias;

        let mut up = self.ln_2.apply(&*x + attended)?.matmul(&self.up.weight)?;
        up.update(|up| (up + &self.up.bias).gelu_tanh())?;
        let down = up.matmul(&self.down.weight)?;
        x.update(|x| x + attended + (&down + &self.down.bias))
    }

    fn attend(
        &self,
        mut x: Hidden<T, M>,
        positions: &Positions<M>,
        cache: &mut Cache<T, M>,
    ) -> Result<Hidden<T, M>> {
        let qkv = x.matmul(&self.qkv.weight)?;
        let qkv = qkv.view().unflatten(Last, extents![3, 12, 64]);
        let qkv: Tensor<T, shape![3, Batch, 12, Seq, 64], M> = (qkv
            + self.qkv.bias.view().reshape(extents![3, 12, 64]))
        .permute(axes![2, 0, 3, 1, 4])
        .eval()?;
        cache.scatter(Ctx, positions, qkv.view().narrow(Axis::<0>, Const::<1>, Const::<2>))?;
        let (queries, keys, values) = (qkv.at(0), cache.at(0), cache.at(1));

        // A graph's extents are fixed, so this reads the whole cache, and masks what lies ahead.
        let scores: Tensor<T, shape![Batch, 12, Seq, Ctx], M> = queries.matmul(keys.transpose())?;
        let is_ahead = M::arange((scores.shape().3,)).greater(positions.view().insert_axis(Last));
        let shares = is_ahead.select(T::neg_infinity(), &scores * T::of(0.125)).softmax(Last);

        // `x` has been read, so it can take the result.
        let heads = x.view_mut().unflatten(Last, extents![12, 64]).permute(axes![0, 2, 1, 3]);
        shares.matmul_into(values, heads)?;
        Ok(x)
    }
}

impl<T: Float, M: Space> Norm<T, M> {
    /// A layer norm in one pass, which is computed in `f32` for half floats.
    fn apply(
        &self,
        x: impl Expr<Element = T, Shape = shape![Batch, Seq, 768], Space = M>,
    ) -> Result<Hidden<T, M>> {
        let x = x.cast::<T::Accumulator>();
        let scale = (x.over(Last).var() + T::Accumulator::of(1e-5)).rsqrt();
        ((x - x.over(Last).mean()) * scale * self.weight.cast() + self.bias.cast()).cast().eval()
    }
}
