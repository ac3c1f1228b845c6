//! Text from GPT-2, in any float type, on the host or on a GPU.

mod decoder;
mod files;
mod model;
mod seeded;

pub use decoder::{Decoder, Sampling, TOP_K, sample};
pub use files::{DEFAULT_MODEL, locate};
pub use model::{Batch, END_OF_TEXT, Logits, MAX_TOKENS, Model, Seq, Tokens, VOCABULARY};
