//! What each rank says that it is about to do, and whether those statements fit together.
//!
//! A signature is text, so it is compared exactly and an error can quote it. Its first line is the
//! same on all ranks. In a group, each further line is a send or a receive. Every rank sees every
//! signature, so all come to one verdict.

use std::collections::BTreeMap;
use std::fmt;

use tenspan::backend::Form;
use tenspan::{DType, Error, Result};

use super::CollectiveError;
use crate::transfer::Side;

/// A signature travels in pieces of this many words: its length, and then some of its bytes.
pub(super) const PIECE_WORDS: usize = 31;
const PIECE_BYTES: usize = 8 * (PIECE_WORDS - 1);

pub(super) type Piece = [u64; PIECE_WORDS];

/// An element type and a shape.
pub(super) fn operand(side: &Side) -> String {
    format!("{} {}", Spelled(side.dtype), side.extents)
}

/// A type in full: two programs may give one name to different structs.
struct Spelled(DType);

impl fmt::Display for Spelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.form() {
            Form::Scalar(scalar) => f.write_str(scalar.name),
            Form::Array(array) => write!(f, "[{}; {}]", Self(array.element), array.len),
            Form::Struct(record) => {
                let mut fields = f.debug_struct(record.name);
                for field in record.fields {
                    fields.field(field.name, &format_args!("{}", Self(field.dtype)));
                }
                fields.finish()
            }
        }
    }
}

/// The line of a send or a receive.
pub(super) fn transfer(is_send: bool, peer: usize, side: &Side) -> String {
    format!("\n{}{peer} {}", if is_send { '>' } else { '<' }, operand(side))
}

/// The signature of a call that is captured, and runs later.
pub(super) fn captured(signature: &str) -> String {
    let (first, rest) = signature.split_at(signature.find('\n').unwrap_or(signature.len()));
    format!("{first} in a capture{rest}")
}

/// The signature of a call that cannot be made. It fits no other.
pub(super) fn refusal(error: &Error) -> String {
    format!("has failed ({error})").replace('\n', " ")
}

/// The signature of a graph, from the numbers of its calls among all that were captured. Equal calls
/// would not do: a captured call may hold the addresses of its counterparts.
pub(super) fn replay(calls: &[u64], first: &str) -> String {
    let runs = calls.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first} to {last}"),
        _ => run[0].to_string(),
    });
    let first = first.lines().next().unwrap_or_default();
    format!("replays captured calls {} (the first {first})", Vec::from_iter(runs).join(", "))
}

fn piece(text: &str, index: usize) -> Piece {
    let mut words = [0; PIECE_WORDS];
    words[0] = text.len() as u64;
    let bytes = text.as_bytes().chunks(PIECE_BYTES).nth(index).unwrap_or_default();
    for (at, &byte) in bytes.iter().enumerate() {
        words[1 + at / 8] |= u64::from(byte) << (at % 8 * 8);
    }
    words
}

/// All ranks' signatures. `gather` gives each rank's piece for this one's, and is called equally
/// often on all ranks, whatever their signatures are.
pub(super) fn exchange(
    own: &str,
    size: usize,
    mut gather: impl FnMut(&Piece) -> Result<Vec<Piece>>,
) -> Result<Vec<String>> {
    let mut texts = vec![Vec::new(); size];
    for index in 0.. {
        let mut is_complete = true;
        for (text, piece) in texts.iter_mut().zip(gather(&piece(own, index))?) {
            let missing = (piece[0] as usize).saturating_sub(text.len());
            text.extend(piece[1..].iter().flat_map(|word| word.to_le_bytes()).take(missing));
            is_complete &= missing <= PIECE_BYTES;
        }
        if is_complete {
            break;
        }
    }
    Ok(texts.iter().map(|text| String::from_utf8_lossy(text).into_owned()).collect())
}

/// Fails, on every rank alike, unless the signatures fit together.
pub(super) fn compare(op: &'static str, rank: usize, all: &[String]) -> Result<()> {
    let mismatch = |rank, does, peer, peer_does| {
        Err(CollectiveError::Mismatch { op, rank, does, peer, peer_does }.into())
    };
    let head = |rank: usize| all[rank].lines().next().unwrap_or_default();
    if let Some(peer) = (0..all.len()).find(|&peer| head(peer) != head(rank)) {
        return mismatch(rank, head(rank).into(), peer, head(peer).into());
    }
    // For each sender and receiver, what the one sends and what the other expects.
    let mut pairs = BTreeMap::<(usize, usize), [Vec<&str>; 2]>::new();
    for (rank, text) in all.iter().enumerate() {
        for (sign, peer, what) in text.lines().skip(1).filter_map(parse_transfer) {
            let (pair, end) = if sign == ">" { ((rank, peer), 0) } else { ((peer, rank), 1) };
            pairs.entry(pair).or_default()[end].push(what);
        }
    }
    let Some((&(from, to), [sent, expected])) = pairs.iter().find(|(_, [a, b])| a != b) else {
        return Ok(());
    };
    let at = sent.iter().zip(expected).take_while(|(a, b)| a == b).count();
    let [sent, expected] = [sent, expected].map(|all| all.get(at).copied().unwrap_or("nothing"));
    let turn = if at == 0 { String::new() } else { format!(" as transfer {}", at + 1) };
    mismatch(from, format!("sends {sent} to rank {to}{turn}"), to, format!("receives {expected}"))
}

fn parse_transfer(line: &str) -> Option<(&str, usize, &str)> {
    let (sign, rest) = line.split_at_checked(1)?;
    let (peer, what) = rest.split_once(' ')?;
    Some((sign, peer.parse().ok()?, what))
}

#[cfg(test)]
mod tests {
    use tenspan::{Element, Extents};

    use super::*;
    use crate::storage::Handle;

    fn side<T: Element>(extents: &[usize]) -> Side {
        let (address, strides) = (std::ptr::null_mut(), Default::default());
        let extents = Extents::new(extents).unwrap();
        Side { address, dtype: T::DTYPE, extents, strides, handle: Handle::UNTRACKED }
    }

    fn verdicts(all: &[String]) -> Vec<String> {
        let verdict = |rank| compare("op", rank, all).err().map(|error| error.to_string());
        (0..all.len()).filter_map(verdict).collect()
    }

    fn group(transfers: &[(bool, usize, usize)]) -> String {
        let lines =
            transfers.iter().map(|&(sends, peer, n)| transfer(sends, peer, &side::<u8>(&[n])));
        lines.fold("runs a group".into(), |text, line| text + &line)
    }

    #[test]
    fn a_struct_is_spelled_with_its_fields() {
        #[derive(Element, Clone, Copy)]
        #[repr(C)]
        struct Point {
            at: [f32; 2],
            label: u32,
        }
        assert_eq!(operand(&side::<Point>(&[4, 0])), "Point { at: [f32; 2], label: u32 } [4, 0]");
    }

    #[test]
    fn every_rank_names_itself_and_one_that_differs() {
        let all = ["does a", "does a", "does b"].map(String::from);
        let expected = [
            "op: rank 0 does a, but rank 2 does b",
            "op: rank 1 does a, but rank 2 does b",
            "op: rank 2 does b, but rank 0 does a",
        ];
        assert_eq!(verdicts(&all), expected);
        assert!(verdicts(&all[..2]).is_empty());
    }

    #[test]
    fn a_group_is_judged_alike_by_all_ranks_and_pair_by_pair() {
        let sender = group(&[(true, 1, 2), (true, 1, 3)]);
        let judge = |receiver: &[_]| verdicts(&[sender.clone(), group(receiver), group(&[])]);
        assert!(judge(&[(false, 0, 2), (false, 0, 3)]).is_empty());
        assert_eq!(
            judge(&[(false, 0, 3), (false, 0, 2)]),
            ["op: rank 0 sends u8 [2] to rank 1, but rank 1 receives u8 [3]"; 3]
        );
        assert_eq!(
            judge(&[(false, 0, 2)]),
            ["op: rank 0 sends u8 [3] to rank 1 as transfer 2, but rank 1 receives nothing"; 3]
        );
        assert_eq!(
            judge(&[(false, 0, 2), (false, 0, 3), (false, 2, 1)]),
            ["op: rank 2 sends nothing to rank 1, but rank 1 receives u8 [1]"; 3]
        );
    }

    #[test]
    fn a_capture_is_part_of_the_first_line() {
        let own = group(&[(true, 0, 1), (false, 0, 1)]);
        assert!(verdicts(&[captured(&own), captured(&group(&[]))]).is_empty());
        assert_eq!(
            verdicts(&[captured(&own), group(&[])])[0],
            "op: rank 0 runs a group in a capture, but rank 1 runs a group"
        );
    }

    #[test]
    fn a_replay_lists_each_of_its_calls() {
        assert_eq!(
            replay(&[1, 2, 3, 5, 7, 8], &group(&[(true, 0, 1)])),
            "replays captured calls 1 to 3, 5, 7 to 8 (the first runs a group)"
        );
    }

    #[test]
    fn signatures_of_any_length_arrive_whole_in_equally_many_rounds() {
        let mut random = fastrand::Rng::with_seed(17);
        let edges = [0, 1, PIECE_BYTES - 1, PIECE_BYTES, PIECE_BYTES + 1, 3 * PIECE_BYTES];
        for lengths in edges.iter().flat_map(|&a| edges.map(|b| [a, b, 2])) {
            let all = lengths.map(|n| String::from_iter((0..n).map(|_| random.alphanumeric())));
            for (rank, own) in all.iter().enumerate() {
                let mut rounds = 0;
                let gather = |sent: &Piece| {
                    let mut pieces = all.each_ref().map(|text| piece(text, rounds));
                    (pieces[rank], rounds) = (*sent, rounds + 1);
                    Ok(pieces.to_vec())
                };
                assert_eq!(exchange(own, 3, gather).unwrap(), all);
                assert_eq!(rounds, lengths.iter().max().unwrap().div_ceil(PIECE_BYTES));
            }
        }
    }
}
