//! Continuing texts, one token at a time.

use tenspan::Result;
use tenspan::prelude::*;
use tenspan::reduce::ArgMax;

use super::model::{Batch, Cache, Ctx, Logits, Model, Positions, Seq, Tokens};

/// The number of likeliest tokens that one is drawn from.
pub const TOP_K: usize = 40;

/// How the next token is chosen.
#[derive(Clone, Copy)]
pub enum Sampling {
    /// The likeliest.
    Greedy,
    /// A draw with this seed: see [`sample`].
    TopK(u64),
}

/// Texts in the making. All that a step changes is in tensors, so a graph can replay it.
#[derive(Tensors)]
pub struct Decoder<'a, T: Float, M: Space> {
    /// The newest token of each text, which the next step reads.
    pub tokens: Tensor<i64, shape![Batch], M>,
    /// What those were chosen from.
    pub logits: Logits<T, M>,
    position: Positions<M>,
    /// None for greedy sampling.
    seed: Option<Tensor<u64, (), M>>,
    caches: Vec<Cache<T, M>>,
    model: &'a Model<T, M>,
}

impl<'a, T: Float, M: Space> Decoder<'a, T, M> {
    /// Reads the prompts, which are not empty, and chooses a first token. Each text may grow to `room` tokens.
    pub fn start(
        on: &impl Machine<M>,
        model: &'a Model<T, M>,
        prompts: &Tokens,
        room: usize,
        sampling: Sampling,
    ) -> Result<Self> {
        let (batch, seq) = prompts.shape();
        // A GPU multiplies aligned rows faster.
        let cache = extents![2, batch, 12, Ctx(room.next_multiple_of(8)), 64];
        let mut this = Self {
            tokens: on.zeros((batch,))?,
            logits: on.zeros_pitched((batch, Const))?,
            position: on.upload(&Tensor::full((Seq(1),), seq.get() as i32)?)?,
            seed: match sampling {
                Sampling::Greedy => None,
                Sampling::TopK(seed) => Some(on.upload(&Tensor::full((), seed)?)?),
            },
            caches: model.blocks.iter().map(|_| on.zeros(cache)).collect::<Result<_>>()?,
            model,
        };
        let positions = on.upload(&Host::arange((seq,)).eval()?)?;
        model.forward(
            on.upload(prompts)?.view(),
            &positions,
            &mut this.caches,
            &mut this.logits,
        )?;
        this.choose()?;
        Ok(this)
    }

    /// Reads the newest tokens, and chooses the next. It never waits for a GPU.
    pub fn step(&mut self) -> Result<()> {
        let tokens = self.tokens.view().try_reshape((self.tokens.shape().0, Seq(1)))?;
        self.model.forward(tokens, &self.position, &mut self.caches, &mut self.logits)?;
        self.position.update(|position| position + 1)?;
        self.choose()
    }

    fn choose(&mut self) -> Result<()> {
        let Some(seed) = &mut self.seed else {
            return self.logits.reduce_into(ArgMax, Last, &mut self.tokens);
        };
        sample(&self.logits, seed, &mut self.tokens)?;
        seed.update(|seed| seed + 1)
    }
}

/// Draws one of the [`TOP_K`] likeliest tokens for each text, in proportion to their probabilities.
pub fn sample<T: Float, M: Space>(
    logits: &Logits<T, M>,
    seed: &Tensor<u64, (), M>,
    tokens: &mut Tensor<i64, shape![Batch], M>,
) -> Result<()> {
    let (best, candidates) = logits.top_k(Last, Const::<TOP_K>)?;
    // The greatest logit after adding Gumbel noise is a draw from their softmax.
    let noise = -(-M::uniform::<f32, _, _>(best.shape(), seed).ln()).ln();
    let choice = (best.cast::<f32>() + noise).argmax(Keep(Last))?;
    candidates.take_along_into(Last, &choice, tokens.view_mut().insert_axis(Last))
}
