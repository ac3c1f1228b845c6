//! Sets of letters, and the order in which to multiply operands.

use alloc::vec::Vec;

use crate::MAX_RANK;

/// Up to so many operands, every order is tried. With more, the cheapest step that is no outer
/// product comes first.
const SEARCHED: usize = 5;

/// A letter's distance from `A`.
pub type Letter = usize;
/// One bit for each [`Letter`].
pub type Letters = u64;
/// A value for each [`Letter`].
pub type PerLetter<T> = [T; Letters::BITS as usize];

/// # Panics
///
/// Unless they are ASCII letters.
pub fn parse(text: &str) -> Vec<Letter> {
    assert!(text.bytes().all(|byte| byte.is_ascii_alphabetic()), "einsum: {text:?} is not letters");
    text.bytes().map(|byte| Letter::from(byte - b'A')).collect()
}

pub fn name(letter: Letter) -> char {
    char::from(b'A' + letter as u8)
}

pub fn set(letters: &[Letter]) -> Letters {
    letters.iter().fold(0, |set, letter| set | 1 << letter)
}

pub fn each(mut letters: Letters) -> impl Iterator<Item = Letter> {
    core::iter::from_fn(move || {
        let next = (letters != 0).then(|| letters.trailing_zeros() as Letter);
        letters &= letters.wrapping_sub(1);
        next
    })
}

/// The letters of the operands at `places` that the others or the result need.
pub fn kept(operands: &[Letters], places: &[usize], result: Letters) -> Letters {
    let union = |is_inside| {
        let chosen = operands.iter().enumerate().filter(|it| places.contains(&it.0) == is_inside);
        chosen.fold(0, |all, (_, letters)| all | letters)
    };
    union(true) & (union(false) | result)
}

/// The two operands to multiply next, in rising order, and the work that this leads to.
pub fn next_pair(
    operands: &[Letters],
    result: Letters,
    extents: &PerLetter<usize>,
) -> ([usize; 2], f64) {
    let size = |letters| each(letters).map(|letter| extents[letter] as f64).product::<f64>();
    let work = |[a, b]: [usize; 2]| {
        let product = kept(operands, &[a, b], result);
        if product.count_ones() as usize > MAX_RANK {
            return f64::INFINITY;
        }
        let own = size(operands[a] | operands[b]) + size(product);
        if !(3..=SEARCHED).contains(&operands.len()) {
            return own;
        }
        let mut rest = operands.to_vec();
        rest[a] = product;
        rest.remove(b);
        own + next_pair(&rest, result, extents).1
    };
    let pairs = (1..operands.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
    let is_deferred = |&([a, b], work): &([usize; 2], f64)| {
        work.is_infinite() || operands.len() > SEARCHED && operands[a] & operands[b] == 0
    };
    let order = |a: &_, b: &_| is_deferred(a).cmp(&is_deferred(b)).then(a.1.total_cmp(&b.1));
    pairs.map(|pair| (pair, work(pair))).min_by(order).expect("there are two")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_pair(operands: &[&str], result: &str, sizes: &[(&str, usize)]) -> [usize; 2] {
        let (letters, mut extents) = (|text: &&str| set(&parse(text)), [1; 64]);
        for (text, extent) in sizes {
            parse(text).into_iter().for_each(|letter| extents[letter] = *extent);
        }
        next_pair(&operands.iter().map(letters).collect::<Vec<_>>(), letters(&result), &extents).0
    }

    #[test]
    fn a_chain_starts_at_its_vector() {
        assert_eq!(first_pair(&["ij", "jk", "k"], "i", &[("ijk", 1000)]), [1, 2]);
        assert_eq!(first_pair(&["i", "ij", "jk"], "k", &[("ijk", 1000)]), [0, 1]);
    }

    #[test]
    fn many_operands_start_with_no_outer_product() {
        let operands = ["a", "d", "b", "e", "c", "f", "abc", "def"];
        assert_eq!(first_pair(&operands, "", &[("abcdef", 100)]), [0, 6]);
    }

    #[test]
    fn a_cheap_step_that_leads_to_more_work_is_not_taken() {
        let sizes = [("i", 1000), ("jk", 10), ("l", 2)];
        assert_ne!(first_pair(&["ij", "ik", "jl", "kl"], "", &sizes), [0, 1]);
        assert_ne!(first_pair(&["j", "k", "ij", "ik"], "", &sizes), [0, 1]);
    }
}
