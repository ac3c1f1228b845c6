//! Drawing tokens from logits.

use tenspan::Result;
use tenspan::prelude::*;
use tenspan_examples::generate::{Batch, Logits, TOP_K, sample};

#[test]
fn draws_keep_to_the_top_k_and_follow_their_probabilities() -> Result<()> {
    const DRAWS: usize = 200;
    // Token 0 is as likely as the other candidates together. The rest would outweigh them all.
    let mut logits: Logits<f32, Host> = Host.zeros_pitched((Batch(DRAWS), Const))?;
    logits.view_mut().slice(Last, TOP_K..)?.fill(-0.1)?;
    logits.view_mut().index_axis(Last, 0).fill((TOP_K as f32 - 1.0).ln())?;

    let mut tokens = Tensor::zeros((Batch(DRAWS),))?;
    sample(&logits, &Tensor::full((), 1)?, &mut tokens)?;
    assert!(tokens.iter().all(|&token| token < TOP_K as i64));
    let firsts = tokens.iter().filter(|&&token| token == 0).count();
    assert!((80..=120).contains(&firsts), "{firsts} of {DRAWS}");
    Ok(())
}
