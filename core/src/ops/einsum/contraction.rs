//! Multiplies operands in pairs, each as a matrix product or in one fused pass.

use alloc::vec::Vec;
use core::cmp::Reverse;
use core::marker::PhantomData;

use super::OP;
use super::letters::{self, Letter, Letters, PerLetter};
use crate::layout::Region;
use crate::ops::node::Node;
use crate::ops::packing::Packing;
use crate::ops::reduce::{self, reducers::Sum};
use crate::ops::stored::Stored;
use crate::ops::{Expr, matmul, run};
use crate::program::{AxisSet, Source, Target};
use crate::{Element, Error, Extents, MAX_RANK, Number, Result, Space, Strided, View};

type FullRank = (usize, usize, usize, usize, usize, usize, usize, usize);

/// Elements with a stride for each letter, which is zero for a letter that they lack.
struct Factor<M: Space> {
    region: Region<M::Handle>,
    letters: Letters,
    strides: PerLetter<isize>,
    _temporary: Option<M::Buffer>,
}

impl<M: Space> Factor<M> {
    fn new(region: &Region<M::Handle>, letters: &[Letter], temporary: Option<M::Buffer>) -> Self {
        let mut strides = [0; _];
        for (axis, &letter) in letters.iter().enumerate() {
            if region.extents[axis] > 1 && region.count() != 0 {
                strides[letter] += region.strides[axis];
            }
        }
        Self { region: *region, letters: letters::set(letters), strides, _temporary: temporary }
    }

    /// Some of its letters, from the longest stride to the shortest.
    fn order(&self, letters: Letters) -> Vec<Letter> {
        let mut order: Vec<_> = letters::each(letters).collect();
        order.sort_by_key(|&letter| Reverse(self.strides[letter].unsigned_abs()));
        order
    }
}

/// Operands of `T` whose letters agree with their extents.
pub struct Contraction<'a, T, M: Space> {
    operands: Vec<(Source<'a, M::Handle>, Vec<Letter>)>,
    result: Vec<Letter>,
    extents: PerLetter<usize>,
    element: PhantomData<T>,
}

impl<'a, T: Number, M: Space> Contraction<'a, T, M> {
    /// # Panics
    ///
    /// On letters that the macro refuses.
    pub fn new<'l>(
        operands: impl Iterator<Item = (Source<'a, M::Handle>, &'l str)>,
        result: &str,
    ) -> Result<Self> {
        let operands: Vec<_> = operands.map(|(it, text)| (it, letters::parse(text))).collect();
        let (result, mut known) = (letters::parse(result), [None; _]);
        for (operand, letters) in &operands {
            assert!(operand.dtype == T::DTYPE && operand.extents.len() == letters.len());
            for (&letter, &right) in letters.iter().zip(operand.extents.iter()) {
                let left = *known[letter].get_or_insert(right);
                if left != right {
                    return Err(Error::Letter { letter: letters::name(letter), left, right });
                }
            }
        }
        assert!(result.len() <= MAX_RANK && result.iter().all(|&letter| known[letter].is_some()));
        assert_eq!(letters::set(&result).count_ones() as usize, result.len());
        Ok(Self {
            operands,
            result,
            extents: known.map(|it| it.unwrap_or(1)),
            element: PhantomData,
        })
    }

    /// The extents of the result.
    pub fn result(&self) -> Extents {
        self.extents(&self.result)
    }

    fn extents(&self, letters: &[Letter]) -> Extents {
        Extents::from_fn(letters.len(), |axis| self.extents[letters[axis]])
    }

    /// Writes all of the result.
    ///
    /// # Safety
    ///
    /// The target holds `T`, has the result's extents, is borrowed for writing, and overlaps no operand.
    pub unsafe fn write(&self, target: &Region<M::Handle>) -> Result<()> {
        let target = Factor::<M>::new(target, &self.result, None);
        let mut factors: Vec<_> =
            self.operands.iter().map(|(it, letters)| Factor::new(it, letters, None)).collect();
        let sets = |factors: &[Factor<M>]| factors.iter().map(|it| it.letters).collect::<Vec<_>>();
        let kept = |factors: &[_], at| letters::kept(&sets(factors), &[at], target.letters);
        // SAFETY: each step reads operands or earlier results, and writes new memory or the target.
        // What it writes has no letter that its factors lack.
        unsafe {
            if self.extents.contains(&0) {
                return crate::ops::delivery::fill::<T, M>(OP, &target.region, T::zero());
            } else if let [only] = &factors[..] {
                return self.fuse(only, None, &target);
            }
            for at in 0..factors.len() {
                let kept = kept(&factors, at);
                if kept == factors[at].letters {
                    continue;
                } else if const { T::DTYPE.is_float() && size_of::<T>() < 4 } {
                    return self.write_widened(&target.region);
                }
                factors[at] = self.packed(&factors[at], &factors[at].order(kept))?;
            }
            while factors.len() > 2 {
                let sets = sets(&factors);
                let ([a, b], _) = letters::next_pair(&sets, target.letters, &self.extents);
                let kept = letters::kept(&sets, &[a, b], target.letters);
                let (left, right) = (&factors[a], &factors[b]);
                let order = [
                    left.order(kept & left.letters & right.letters),
                    left.order(kept & !right.letters),
                    right.order(kept & !left.letters),
                ];
                let product = self.unwritten(left, &order.concat())?;
                self.multiply(left, right, &product)?;
                factors[a] = product;
                factors.remove(b);
            }
            self.multiply(&factors[0], &factors[1], &target)
        }
    }

    /// The same through the accumulator type, so that the sum of one operand's half floats is not
    /// rounded, and cannot overflow, before it is multiplied.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    unsafe fn write_widened(&self, target: &Region<M::Handle>) -> Result<()> {
        // SAFETY: the operands and the target are alive, and each copy is written before it is read.
        unsafe {
            let mut copies = Vec::new();
            for (operand, _) in &self.operands {
                let copy = accumulators::<T, M>(operand)?;
                convert::<T, T::Accumulator, M>(**operand, copy.region)?;
                copies.push(copy);
            }
            let letters = self.operands.iter().map(|it| it.1.clone());
            let wide = Contraction::<T::Accumulator, M> {
                operands: copies.iter().map(Stored::source).zip(letters).collect(),
                result: self.result.clone(),
                extents: self.extents,
                element: PhantomData,
            };
            let totals = accumulators::<T, M>(target)?;
            wide.write(&totals.region)?;
            convert::<T::Accumulator, T, M>(totals.region, *target)
        }
    }

    /// Row-major scratch memory.
    ///
    /// # Safety
    ///
    /// It is written before it is read.
    unsafe fn unwritten(&self, like: &Factor<M>, letters: &[Letter]) -> Result<Factor<M>> {
        if letters.len() > MAX_RANK {
            return Err(Error::Rank { op: OP, expected: MAX_RANK, actual: letters.len() });
        }
        // SAFETY: a factor's memory is alive, and the caller writes first.
        let Stored { region, _temporary, .. } = unsafe {
            let like = Some(Source::new(like.region));
            Stored::<M>::unwritten(OP, like, T::DTYPE, self.extents(letters), Packing::RowMajor)
        }?;
        Ok(Factor::new(&region, letters, _temporary))
    }

    /// A row-major copy, summed over the factor's other letters.
    ///
    /// # Safety
    ///
    /// The factor is written, and has these letters.
    unsafe fn packed(&self, factor: &Factor<M>, letters: &[Letter]) -> Result<Factor<M>> {
        // SAFETY: `fuse` writes all of the new memory.
        unsafe {
            let copy = self.unwritten(factor, letters)?;
            self.fuse(factor, None, &copy).map(|()| copy)
        }
    }

    /// The factor with one axis for each group of letters, if the strides of each group merge.
    fn grouped(&self, factor: &Factor<M>, groups: &[&[Letter]]) -> Option<Region<M::Handle>> {
        let mut extents = Extents::from_fn(groups.len(), |_| 1);
        let mut strides = [0isize; MAX_RANK];
        for (axis, group) in groups.iter().enumerate() {
            for &letter in group.iter().rev().filter(|&&letter| self.extents[letter] != 1) {
                if extents[axis] == 1 {
                    strides[axis] = factor.strides[letter];
                } else if strides[axis].checked_mul(extents[axis] as isize)?
                    != factor.strides[letter]
                {
                    return None;
                }
                extents[axis] *= self.extents[letter];
            }
        }
        Some(Region { extents, strides, ..factor.region })
    }

    /// Writes the product, summed over the letters that `to` lacks.
    ///
    /// # Safety
    ///
    /// `to` can be written and overlaps neither factor, which are written. Each letter of the three
    /// is in at least two, and none has an extent of 0.
    unsafe fn multiply(&self, a: &Factor<M>, b: &Factor<M>, to: &Factor<M>) -> Result<()> {
        let shared = a.letters & b.letters;
        // SAFETY: the regions are the factors, or copies of them, as batches of matrices whose letters
        // agree. A batch leaves out a row or column letter and an inner one, so all fit in a rank.
        unsafe {
            if shared & !to.letters == 0 || a.letters == b.letters {
                return self.fuse(a, Some(b), to);
            }
            let larger = if a.region.count() < b.region.count() { b } else { a };
            let (batch, inner) =
                (to.order(shared & to.letters), larger.order(shared & !to.letters));
            let (rows, columns) = (to.order(a.letters & !shared), to.order(b.letters & !shared));
            let groups = |matrix: [_; 2]| batch.chunks(1).chain(matrix).collect::<Vec<&[_]>>();
            let sides = [[&rows[..], &columns], [&rows, &inner], [&inner, &columns]].map(groups);
            let (mut regions, mut copies) = ([to.region; 3], [const { None }; 3]);
            for (at, (factor, groups)) in [to, a, b].into_iter().zip(&sides).enumerate() {
                if let Some(region) = self.grouped(factor, groups) {
                    regions[at] = region;
                    continue;
                }
                let copy = match at {
                    0 => self.unwritten(factor, &groups.concat())?,
                    _ => self.packed(factor, &groups.concat())?,
                };
                regions[at] = self.grouped(&copy, groups).expect("it is packed in this order");
                copies[at] = Some(copy);
            }
            matmul::multiply::<T, M>(OP, &regions[0], &regions[1], &regions[2])?;
            copies[0].as_ref().map_or(Ok(()), |product| self.fuse(product, None, to))
        }
    }

    /// As [`multiply`](Self::multiply) in one pass, for a product that is no larger than its result
    /// or its first factor.
    ///
    /// # Safety
    ///
    /// As for `multiply`, but `a` may have letters of its own. `a` or `to` has all of them.
    unsafe fn fuse(&self, a: &Factor<M>, b: Option<&Factor<M>>, to: &Factor<M>) -> Result<()> {
        let (kept, summed) = (to.order(to.letters), a.order(a.letters & !to.letters));
        let mut axes = [&[][..]; MAX_RANK];
        let used = kept.chunks(1).chain(summed.chunks(1));
        axes[MAX_RANK - kept.len() - summed.len()..]
            .iter_mut()
            .zip(used)
            .for_each(|it| *it.0 = it.1);
        let spread = |it, axes| self.grouped(it, axes).expect("a single letter needs no merging");
        let rank = MAX_RANK - summed.len();
        let target = spread(to, &axes[..rank]);
        // SAFETY: each region is its factor, stretched along the letters that it lacks, and the target
        // lacks none. The scratch memory is written by the sum.
        unsafe {
            let view = |it| View::<T, FullRank, Strided, M>::from_region(spread(it, &axes));
            match (view(a), b.map(view)) {
                (a, None) if summed.is_empty() => {
                    M::copy(OP, &mut Target::new(target), Source::of(a))
                }
                (a, Some(b)) if summed.is_empty() => write(target, (a * b).into_node()),
                (a, None) => sum::<T, _>(target, a.cast::<T::Accumulator>().into_node()),
                (a, Some(b)) => {
                    sum::<T, _>(target, (a.cast::<T::Accumulator>() * b.cast()).into_node())
                }
            }
        }
    }
}

/// # Safety
///
/// The target is borrowed for writing.
unsafe fn write<N: Node<Memory: Space>>(
    target: Region<<N::Memory as crate::Memory>::Handle>,
    node: N,
) -> Result<()> {
    // SAFETY: the caller's promise.
    run::write::<_, run::Unknown>(OP, unsafe { Target::new(target) }, &node, 0).map(drop)
}

/// Sums the last axes of values of full rank, down to the target's rank, and rounds to `T`.
///
/// # Safety
///
/// The target holds `T`, and is borrowed for writing.
unsafe fn sum<T: Number, N: Node<Element = T::Accumulator, Memory: Space>>(
    target: Region<<N::Memory as crate::Memory>::Handle>,
    values: N,
) -> Result<()> {
    let (rank, wide) = (target.extents.len(), T::Accumulator::DTYPE);
    let axes: AxisSet = (rank..MAX_RANK).collect();
    // SAFETY: the target is alive, and the sum writes all of the scratch memory before it is read.
    unsafe {
        let sum = |to| reduce::to_view::<Sum, N, FullRank>(values, axes, Target::new(to));
        if wide == T::DTYPE {
            return sum(target);
        }
        let totals = accumulators::<T, N::Memory>(&target)?;
        sum(totals.region)?;
        convert::<T::Accumulator, T, N::Memory>(totals.region, target)
    }
}

/// Scratch memory with an accumulator for each element of a region.
///
/// # Safety
///
/// The region is alive, and the scratch memory is written before it is read.
unsafe fn accumulators<'a, T: Number, M: Space>(like: &Region<M::Handle>) -> Result<Stored<'a, M>> {
    let (wide, extents) = (T::Accumulator::DTYPE, like.extents);
    // SAFETY: the caller's promise.
    unsafe { Stored::unwritten(OP, Some(Source::new(*like)), wide, extents, Packing::Any) }
}

/// # Safety
///
/// `from` holds written `T`. `to` holds `U`, has the same extents, and is borrowed for writing.
unsafe fn convert<T: Number, U: Number, M: Space>(
    from: Region<M::Handle>,
    to: Region<M::Handle>,
) -> Result<()> {
    let full = |region: Region<_>| Region {
        extents: Extents::from_fn(MAX_RANK, |axis| *region.extents.get(axis).unwrap_or(&1)),
        ..region
    };
    // SAFETY: the caller's promise. Axes of extent 1 add no element.
    unsafe {
        let values = View::<T, FullRank, Strided, M>::from_region(full(from));
        write(full(to), values.cast::<U>().into_node())
    }
}
