//! `einsum!` against a loop over every value of every letter.

use std::collections::BTreeMap;

use fastrand::Rng;
use tenspan::prelude::*;
use tenspan::{Error, Result};

type Sizes = BTreeMap<char, usize>;

/// Small integers behind strides in any order, with gaps.
struct Operand<T> {
    values: Vec<T>,
    extents: Vec<usize>,
    strides: Vec<isize>,
}

impl<T: Number> Operand<T> {
    fn new(random: &mut Rng, letters: &str, sizes: &Sizes) -> Self {
        let extents: Vec<_> = letters.chars().map(|letter| sizes[&letter]).collect();
        let (mut order, is_packed): (Vec<_>, _) =
            ((0..extents.len()).rev().collect(), random.bool());
        if !is_packed {
            random.shuffle(&mut order);
        }
        let (mut strides, mut len) = (vec![0; extents.len()], 1);
        for axis in order {
            strides[axis] = len as isize;
            len *= extents[axis].max(1) + usize::from(!is_packed && random.bool());
        }
        Self { values: (0..len).map(|_| random.i8(-1..=1).cast()).collect(), extents, strides }
    }

    fn view<S: Shape>(&self) -> View<'_, T, S, Strided> {
        let mut strides = S::Strides::default();
        strides.as_mut().copy_from_slice(&self.strides);
        View::with_element_strides(&self.values, S::new(&self.extents).unwrap(), strides).unwrap()
    }

    fn at(&self, letters: &str, index: &Sizes) -> f64 {
        let steps = letters.chars().zip(&self.strides).map(|(it, &by)| index[&it] * by as usize);
        self.values[steps.sum::<usize>()].cast()
    }
}

fn naive<T: Number>(operands: &[(&str, &Operand<T>)], result: &str, sizes: &Sizes) -> Vec<T> {
    let mut sums = vec![0.0; result.chars().map(|letter| sizes[&letter]).product()];
    for mut rest in 0..sizes.values().product::<usize>() {
        let digit = |(&letter, &size): (&char, &usize)| {
            let digit = rest % size;
            rest /= size;
            (letter, digit)
        };
        let index: Sizes = sizes.iter().map(digit).collect();
        let at = result.chars().fold(0, |at, letter| at * sizes[&letter] + index[&letter]);
        sums[at] += operands.iter().map(|(letters, it)| it.at(letters, &index)).product::<f64>();
    }
    sums.into_iter().map(Scalar::cast).collect()
}

macro_rules! cases {
    ($($name:ident: $T:ty, $notation:literal, $($x:ident [$($axis:tt),*]),*;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            let (inputs, result) = $notation.split_once("->").unwrap();
            for seed in 0..60 {
                let random = &mut Rng::with_seed(seed);
                let letters = inputs.chars().filter(char::is_ascii_alphabetic);
                let sizes: Sizes = letters.map(|it| (it, random.usize(usize::from(seed > 9)..5))).collect();
                let mut letters = inputs.split(',');
                $(
                    let own = letters.next().unwrap();
                    let $x = (own, &Operand::<$T>::new(random, own, &sizes));
                )*
                let found = einsum!($notation, $($x.1.view::<shape![$($axis),*]>()),*)?;
                assert_eq!(found.as_slice(), naive(&[$($x),*], result, &sizes), "{sizes:?}");

                let sevens = vec![<$T>::of(7.0); found.as_slice().len()];
                let mut out = Tensor::col_major(sevens, found.shape())?;
                einsum!($notation, $($x.1.view::<shape![$($axis),*]>()),* => &mut out)?;
                assert_eq!(out.view(), found.view(), "{sizes:?}");
            }
            Ok(())
        }
    )*};
}

cases! {
    transposes: i32, "ijk->kij", a[_, _, _];
    diagonals: i32, "iji->ji", a[_, _, _];
    traces: f32, "ii->", a[_, _];
    row_products: i32, "ij,ij->i", a[_, _], b[_, _];
    outer_products: f32, "ij,jk->kji", a[_, _], b[_, _];
    scalings: f32, ",i->i", a[], b[_];
    matrix_products: f32, "ij,jk->ik", a[_, _], b[_, _];
    vector_products: i32, "j,kj->k", a[_], b[_, _];
    attention: f32, "bqhd,bkhd->bhqk", a[_, _, _, _], b[_, _, _, _];
    groups_of_letters: f32, "aibj,jcid->cadb", a[_, _, _, _], b[_, _, _, _];
    letters_of_one_operand: i32, "xij,jjky->ki", a[_, _, _], b[_, _, _, _];
    bilinear_forms: f32, "bi,oij,bj->bo", a[_, _], b[_, _, _], c[_, _];
    rings: i32, "ab,bc,cd,de,ef,fa->", a[_, _], b[_, _], c[_, _], d[_, _], e[_, _], f[_, _];
}

#[test]
fn generic_code_keeps_names_and_constants_and_takes_expressions() -> Result<()> {
    dim!(Seq);
    fn scores<T: Float, M: Space, D: Dim>(
        x: View<T, shape![Seq, D], RowMajor, M>,
    ) -> Result<Tensor<T, shape![Seq, Seq], M>> {
        einsum!("qd,kd->qk", x * T::of(0.5), x.cast::<T>())
    }
    let x = Tensor::full(extents![Seq(2), 4096], f16::ONE)?;
    assert_eq!(scores(x.view())?.as_slice(), [f16::of(2048.0); 4]);
    // A sum in `f16` would stop at 2,048.
    let rows: Tensor<f16, shape![Seq]> = einsum!("id,id->i", &x, x.view().into_dyn())?;
    assert_eq!(rows.as_slice(), [f16::of(4096.0); 2]);
    assert_eq!(einsum!("i", Host::arange::<u8, _>((3,)))?.as_slice(), [0, 1, 2]);
    Ok(())
}

#[test]
fn run_time_extents_that_differ_name_their_letter_and_nothing_is_written() -> Result<()> {
    let (a, mut out) = (Tensor::<f32, _>::zeros((2, 3))?, Tensor::full((2, 3), 7.0)?);
    let error = einsum!("ij,jk->ik", &a, &a => &mut out).unwrap_err();
    assert_eq!(error.to_string(), "einsum: the letter `j` stands for both 3 and 2");
    let error = einsum!("ij,kj->ik", &a, &a => &mut out).unwrap_err();
    assert!(matches!(error, Error::ShapeMismatch { op: "einsum", .. }), "{error}");
    assert_eq!(out.as_slice(), [7.0; 6]);
    Ok(())
}

#[test]
fn a_sum_of_no_terms_is_zero_and_takes_no_memory() -> Result<()> {
    let (none, odd) = (Tensor::<f64, _>::zeros((0,))?, Tensor::vector([f64::INFINITY, f64::NAN]));
    assert_eq!(einsum!("i,j->j", &none, &odd)?.as_slice(), [0.0; 2]);
    let wide = Tensor::<f32, _>::zeros((1, 1 << 40, 0))?;
    assert_eq!(einsum!("bij,bik->b", &wide, &wide)?.as_slice(), [0.0]);
    Ok(())
}

#[test]
fn one_operand_s_sum_of_half_floats_does_not_overflow() -> Result<()> {
    let (many, small) =
        (Tensor::full((1, 4096), f16::of(20.0))?, Tensor::full((1, 2), f16::of(0.25))?);
    assert_eq!(einsum!("ij,ik->k", &many, &small)?.as_slice(), [f16::of(20_480.0); 2]);
    Ok(())
}
