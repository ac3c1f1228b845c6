//! Scalars that were read before their type is known, since a map's keys have no order.

use alloc::vec::Vec;

use super::OP;
use super::data::Value;
use crate::{Result, heap};

/// A tag and eight bytes.
const LONGEST: usize = 9;
const MAX_BLOCK: usize = 1 << 16;

/// Each value is a byte with its kind and its length, and then its bits up to the last byte that is not
/// zero. They lie in blocks, so that growth neither copies them nor doubles their room.
#[derive(Default)]
pub(super) struct Values {
    blocks: Vec<Vec<u8>>,
    len: usize,
}

impl Values {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, value: Value) -> Result<()> {
        let (kind, bits): (u8, u64) = match value {
            Value::Bool(value) => (0, value.into()),
            Value::Unsigned(value) => (1, value),
            Value::Signed(value) => (2, !value as u64),
            // A round number ends in zeros.
            Value::Single(value) => (3, f64::from(value).to_bits().swap_bytes()),
            Value::Double(value) => (3, value.to_bits().swap_bytes()),
        };
        if self.blocks.last().is_none_or(|block| block.capacity() - block.len() < LONGEST) {
            self.blocks.push(heap::with_capacity(OP, self.len.clamp(64, MAX_BLOCK))?);
        }
        let block = self.blocks.last_mut().expect("there is a block with room");
        let length = 8 - bits.leading_zeros() as u8 / 8;
        block.push(kind << 4 | length);
        block.extend_from_slice(&bits.to_le_bytes()[..length.into()]);
        self.len += 1;
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| {
            let mut rest = &block[..];
            core::iter::from_fn(move || {
                let tag = *rest.split_off_first()?;
                let bytes = rest.split_off(..usize::from(tag & 15))?;
                let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                Some(match tag >> 4 {
                    0 => Value::Bool(bits != 0),
                    1 => Value::Unsigned(bits),
                    2 => Value::Signed(!bits as i64),
                    _ => Value::Double(f64::from_bits(bits.swap_bytes())),
                })
            })
        })
    }
}
