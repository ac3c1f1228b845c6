//! Weights that need no download, for tests and benchmarks.

use tenspan::Result;
use tenspan::prelude::*;

use super::model::{Block, Linear, Model, Norm};

impl<T: Float, M: Space> Model<T, M> {
    /// Random weights in the dimensions of distilgpt2. They are the same on every machine.
    pub fn seeded(on: &impl Machine<M>) -> Result<Self> {
        let mut random = Random { on, seed: 0 };
        Ok(Self {
            tokens: random.around(0.0)?,
            positions: random.around(0.0)?,
            blocks: (0..6).map(|_| random.block()).collect::<Result<_>>()?,
            ln_f: random.norm()?,
        })
    }
}

struct Random<'a, On> {
    on: &'a On,
    seed: u64,
}

impl<On> Random<'_, On> {
    /// Values with a standard deviation of 0.02, which GPT-2's training starts from.
    fn around<T: Float, S: Shape + Default, M: Space>(
        &mut self,
        mean: f32,
    ) -> Result<Tensor<T, S, M>>
    where
        On: Machine<M>,
    {
        self.seed += 1;
        let mut tensor = self.on.zeros(S::default())?;
        let noise = (M::uniform::<f32, _, _>(tensor.shape(), self.seed) - 0.5) * 0.07;
        tensor.assign((noise + mean).cast())?;
        Ok(tensor)
    }

    fn norm<T: Float, M: Space>(&mut self) -> Result<Norm<T, M>>
    where
        On: Machine<M>,
    {
        Ok(Norm { weight: self.around(1.0)?, bias: self.around(0.0)? })
    }

    fn linear<T: Float, const IN: usize, const OUT: usize, M: Space>(
        &mut self,
    ) -> Result<Linear<T, IN, OUT, M>>
    where
        On: Machine<M>,
    {
        Ok(Linear { weight: self.around(0.0)?, bias: self.around(0.0)? })
    }

    fn block<T: Float, M: Space>(&mut self) -> Result<Block<T, M>>
    where
        On: Machine<M>,
    {
        Ok(Block {
            ln_1: self.norm()?,
            qkv: self.linear()?,
            out: self.linear()?,
            ln_2: self.norm()?,
            up: self.linear()?,
            down: self.linear()?,
        })
    }
}
