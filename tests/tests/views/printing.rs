//! `Display` and `Debug`.

use tenspan::prelude::*;

dim!(Batch);

#[test]
fn values_line_up_as_in_numpy() -> tenspan::Result<()> {
    let x = (Host::arange::<i32, _>(extents![2, 2, 3]) * 5 - 10).eval()?;
    assert_eq!(
        x.to_string(),
        "[[[-10  -5   0]\n  [  5  10  15]]\n\n [[ 20  25  30]\n  [ 35  40  45]]]"
    );
    let y = Inline::matrix([[1.0, -0.25], [100.5, f32::NAN]]);
    assert_eq!(y.to_string(), "[[  1.0   -0.25]\n [100.5  NaN   ]]");
    assert_eq!(format!("{:.1}", y.at(0)), "[ 1.0 -0.2]");
    assert_eq!(Inline::vector([f16::from_f32(0.1)]).to_string(), "[0.1]");
    assert_eq!(Tensor::full((), 7)?.to_string(), "7");
    assert_eq!(Tensor::<u8, _>::zeros((2, 0))?.to_string(), "[]");
    Ok(())
}

#[test]
fn long_rows_wrap_and_large_tensors_lose_their_middle() -> tenspan::Result<()> {
    let row = Host::arange::<u8, _>(extents![30]).eval()?.to_string();
    assert!(row.ends_with("22 23\n 24 25 26 27 28 29]"), "{row}");
    let one = Inline::vector([1u8]);
    let huge = one.view().try_broadcast((1 << 30, 1 << 30))?.to_string();
    assert_eq!(huge, format!("[{0}\n {0}\n {0}\n ...\n {0}\n {0}\n {0}]", "[1 1 1 ... 1 1 1]"));
    Ok(())
}

#[test]
fn debug_states_the_type_and_needs_no_bound_on_the_element() -> tenspan::Result<()> {
    #[derive(Element, Clone, Copy)]
    #[repr(C)]
    struct Hit {
        at: [u8; 2],
        found: Mask,
    }
    let x = Tensor::full(extents![Batch(1), 1], Hit { at: [3, 4], found: Mask::TRUE })?;
    assert_eq!(format!("{x:?}"), "Hit [Batch(1), 1] row-major in host memory:\n[[([3, 4], true)]]");
    Ok(())
}

#[test]
fn the_fields_of_a_packed_struct_print() {
    #[derive(Element, Clone, Copy)]
    #[repr(C, packed)]
    struct Hit {
        layer: u8,
        energy: f64,
    }
    let hits = Inline::vector([Hit { layer: 1, energy: 2.5 }, Hit { layer: 3, energy: 4.5 }]);
    assert_eq!(hits.to_string(), "[(1, 2.5) (3, 4.5)]");
}

#[test]
fn format_flags_apply_to_each_value() {
    let x = Inline::vector([1.0f32, -20.375, f32::NAN]);
    macro_rules! as_for_one {
        ($tensor:ident: $($format:literal)*) => {$(
            let values: Vec<_> = $tensor.iter().map(|value| format!($format, value)).collect();
            assert_eq!(format!($format, $tensor), format!("[{}]", values.join(" ")));
        )*};
    }
    as_for_one!(x: "{:8.2}" "{:+8.2}" "{:<8.1}" "{:*^9.1}" "{:08.2}" "{:*<+08.2}");
    let (counts, masks) = (Inline::vector([7i8, -80]), Inline::vector([Mask::TRUE, Mask::FALSE]));
    as_for_one!(counts: "{:5}" "{:+04}" "{:<+4}" "{:4.1}");
    as_for_one!(masks: "{:6}" "{:>6}");
    assert_eq!(format!("{masks:.1}"), "[ true false]");
    assert_eq!(format!("{:+}", Inline::vector([1.5, -2.0])), "[+1.5 -2.0]");
    assert_eq!(format!("{:2}", Inline::matrix([[1, 200], [3, 4]])), "[[  1 200]\n [  3   4]]");

    let pairs = Tensor::vector([[f16::from_f32(0.1), f16::ONE]]);
    assert_eq!(format!("{pairs:+5}"), "[[ +0.1,  +1.0]]");
    assert!(format!("{pairs:+5?}").ends_with("[[ +0.1,  +1.0]]"));
    assert_eq!(format!("{:+5}", tenspan::dynamic::DynView::from(&pairs)), "[[ +0.1,  +1.0]]");
}
