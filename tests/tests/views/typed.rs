//! Each operation keeps its constants, and the constant strides in its type reach the right elements.

use tenspan::prelude::*;
use tenspan::shape::{DynAxis, Permutation};

dim!(Batch, Time);

#[derive(Element, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Rgb {
    r: u8,
    g: u8,
    b: u8,
}

fn counting<S: Shape>(shape: S) -> Tensor<i32, S> {
    Host::arange(shape).eval().unwrap()
}

/// The view has the constant shape, is one pointer, and holds what `Strided` arithmetic gives.
macro_rules! constant {
    ($x:ident $(.$op:ident($($argument:expr),*))+ $(=> $half:tt)?, [$($extent:tt),*]) => {{
        let ours = $x.view()$(.$op($($argument),*))+$(.$half)?;
        let plain = $x.view().into_strided()$(.$op($($argument),*))+$(.$half)?;
        let ours: View<i32, shape![$($extent),*], _> = ours.into_shape();
        assert_eq!(size_of_val(&ours), size_of::<usize>());
        assert_eq!(ours, plain);
    }};
}

#[test]
fn constant_shapes_and_strides_stay_constant() {
    macro_rules! all {
        ($x:ident) => {
            constant!($x.at(1), [4, 6]);
            constant!($x.index_axis(Last, 5), [2, 4]);
            constant!($x.narrow(Axis::<1>, Const::<1>, Const::<2>), [2, 2, 6]);
            constant!($x.flip(Last).flip(Axis::<0>).at(0), [4, 6]);
            constant!($x.split_at(Last, Const::<2>) => 1, [2, 4, 4]);
            constant!($x.permute(axes![2, 0, 1]).transpose(), [6, 4, 2]);
            constant!($x.flip(Last).diagonal(), [2, 4]);
            constant!($x.insert_axis(Axis::<1>).broadcast(extents![3, 2, 5, 4, 6]), [3, 2, 5, 4, 6]);
            constant!($x.insert_axis(Last).remove_axis(Last), [2, 4, 6]);
            constant!($x.transpose().unflatten(Axis::<1>, extents![_, 2]), [2, 3, 2, 4]);
            constant!($x.tiles(extents![1, 2, 3]), [2, 2, 2, 1, 2, 3]);
            constant!($x.tile(extents![2, 3, 2], [0, 0, 2]), [2, 3, 2]);
            constant!($x.chunks(Last, Const::<4>) => 0, [2, 4, 1, 4]);
            constant!($x.chunks(Axis::<0>, Const::<1>) => 0, [2, 1, 4, 6]);
            constant!($x.chunks(Last, Const::<4>) => 1, [2, 4, 2]);
            constant!($x.windows(Last, Const::<3>, Const::<2>), [2, 4, 2, 3]);
        };
    }
    let rows = counting(extents![2, 4, 6]);
    let columns = Tensor::col_major(rows.to_vec(), rows.shape()).unwrap();
    all!(rows);
    all!(columns);
    assert_eq!((columns[[1, 0, 0]], columns[[0, 1, 0]], columns[[0, 0, 1]]), (1, 2, 8));
}

#[test]
fn arithmetic_works_at_the_size_of_real_pictures() -> tenspan::Result<()> {
    let frame = Tensor::<u8, _>::zeros(extents![1080, 1920, 3])?;
    let _: View<u8, shape![6_220_800]> = frame.view().flatten().into_shape();
    let _: View<u8, shape![2_073_600, 3]> =
        frame.view().flatten_axes(Axis::<0>, Axis::<1>).into_shape();
    let (a, b) = (counting(extents![224, 3]), counting(extents![4, 3]));
    let joined: Tensor<i32, shape![228, 3]> = a.concat(Axis::<0>, &b)?.into_shape();
    assert_eq!((joined[[223, 2]], joined[[224, 0]], joined[[227, 2]]), (671, 0, 11));
    Ok(())
}

#[test]
fn names_pick_axes_and_survive() -> tenspan::Result<()> {
    let x = counting(extents![Batch(2), Time(5), 3]);
    assert_eq!(x.view().slice(Time, 1..3)?.shape(), extents![Batch(2), Time(2), 3]);
    assert_eq!(x.view().step_by(Time, -2)?.shape(), extents![Batch(2), Time(3), 3]);
    assert_eq!(x.view().permute((Time, Last, Batch)).shape(), extents![Time(5), 3, Batch(2)]);
    assert_eq!(x.view().try_split_at(Batch, 1)?.1.shape(), extents![Batch(1), Time(5), 3]);
    assert_eq!(x.concat(Batch, &x)?.shape(), extents![Batch(4), Time(5), 3]);
    assert_eq!(tenspan::concat(Time, [&x, &x, &x])?.shape(), extents![Batch(2), Time(15), 3]);
    assert_eq!(x.sum((Batch, Last))?.shape(), extents![Time(5)]);
    assert_eq!(x.max(Keep(Time))?.shape(), extents![Batch(2), Unit, 3]);
    assert_eq!(x.extent(Time), 5);
    Ok(())
}

#[test]
fn axes_can_be_chosen_at_run_time() -> tenspan::Result<()> {
    let x = counting(extents![2, 3, 4]);
    assert_eq!(x.sum(DynAxis::new(1)?)?, x.sum(Axis::<1>)?);
    assert_eq!(x.sum(Keep(DynAxis::new(2)?))?.shape(), (2, 3, 1));
    assert_eq!(x.lazy().permute(Permutation::new([2, 0, 1])?).eval()?, x.permute(axes![2, 0, 1]));
    Ok(())
}

#[test]
fn rank_eight_and_rank_zero_are_ordinary() -> tenspan::Result<()> {
    let x = counting(extents![2, 1, 2, 1, 2, 1, 2, 3]);
    let turned = x.view().permute(axes![7, 6, 5, 4, 3, 2, 1, 0]);
    assert_eq!(turned[[2, 1, 0, 0, 0, 1, 0, 1]], x[[1, 0, 1, 0, 0, 0, 1, 2]]);
    assert_eq!(turned.sum(..)?.item()?, 47 * 48 / 2);

    let one = Tensor::full((), 7)?;
    assert_eq!((one.len(), one[[]], one.item()?), (1, 7, 7));
    assert_eq!(one.view().broadcast(extents![2]).to_vec(), [7, 7]);
    assert_eq!(one.view().reshape(extents![1, _]).extents(), [1, 1]);
    Ok(())
}

#[test]
fn pixels_turn_into_channels_and_back() -> tenspan::Result<()> {
    // A pitch of 8 is no multiple of a pixel.
    let mut bytes: Vec<u8> = (0..14).collect();
    let mut pixels = ViewMut::pitched(&mut bytes, extents![2, 2, 3], 8)?.pack::<Rgb>();
    assert_eq!(pixels[[1, 1]], Rgb { r: 11, g: 12, b: 13 });
    assert_eq!((pixels.pitch(), pixels.logical_bytes(), pixels.span_bytes()), (8, 12, 14));
    assert!(pixels.element_strides().is_err());

    let region: View<Rgb, shape![2, _], Pitched> = pixels.view().slice(Last, 1..)?;
    let channels: View<u8, shape![2, _, 3], Pitched> = region.unpack();
    assert_eq!(channels.at(1).as_slice(), [11, 12, 13]);
    assert_eq!(region.bytes(), channels);

    pixels.view_mut().field(Rgb::G).fill(99)?;
    assert_eq!(bytes, [0, 99, 2, 3, 99, 5, 6, 7, 8, 99, 10, 11, 99, 13]);
    assert_eq!(Inline::vector([1.0f32]).view().reinterpret::<u32>()[0], 0x3f80_0000);
    Ok(())
}

#[test]
fn halves_are_written_from_two_threads() {
    let mut x = Inline::<u8, shape![2, 3]>::zeros();
    let (mut left, mut right) = x.view_mut().split_at(Last, Const::<1>);
    std::thread::scope(|scope| {
        scope.spawn(|| left.fill(1).unwrap());
        scope.spawn(|| right.fill(2).unwrap());
    });
    assert_eq!(x.into_array(), [[1, 2, 2], [1, 2, 2]]);
}

#[test]
fn owners_change_type_without_a_copy() -> tenspan::Result<()> {
    let data = vec![0u16; 12];
    let address = data.as_ptr();
    let x = Tensor::from_vec(data, (3, 4))?;
    let x = x.try_into_shape::<shape![4, 3]>().unwrap_err().value;
    let x =
        x.try_into_shape::<shape![3, 4]>()?.into_reshaped(extents![_, 2]).into_dyn().into_strided();
    let data = x.try_into_layout::<RowMajor>()?.into_vec();
    assert_eq!((data.as_ptr(), data.len()), (address, 12));
    Ok(())
}

#[test]
fn a_conversion_takes_a_name_to_a_constant_and_back() -> tenspan::Result<()> {
    let named = counting(extents![Batch(6)]);
    let fixed: View<i32, shape![6]> = named.view().try_into_shape()?;
    assert_eq!(fixed.into_shape::<shape![Batch]>(), named);
    let computed = counting(extents![2, 3]).into_reshaped(extents![_]);
    assert_eq!(computed.into_shape::<shape![Batch]>(), named);
    let one = counting(extents![Batch(1)]).try_into_shape::<shape![Unit]>()?;
    assert_eq!((&named + &one).eval()?, named);
    assert_eq!((&named + named.view().into_dyn()).eval()?.shape(), extents![Batch(6)]);

    let error = named.view().try_into_shape::<shape![5]>().unwrap_err();
    assert_eq!(error.to_string(), "into_shape: shapes [6] and [5] do not match");
    Ok(())
}

#[test]
fn a_bound_that_shapes_match_allows_a_conversion() {
    fn convert<A: Shape + tenspan::shape::SameShape<B>, B: Shape>(x: View<i32, A>) -> View<i32, B> {
        x.try_into_shape().unwrap()
    }
    assert_eq!(convert::<_, shape![2]>(counting((2,)).view()).as_slice(), [0, 1]);
}

#[test]
fn arithmetic_on_extents_agrees_with_their_types() {
    fn all<A: Dim, B: Dim>(a: A, b: B) -> [usize; 5] {
        *(a.plus(b), a.minus(b), a.times(b), a.divided_by(b), a.modulo(b))
            .extents()
            .as_array()
            .unwrap()
    }
    assert_eq!(all(Const::<7>, Const::<2>), [9, 5, 14, 3, 1]);
    assert_eq!(all(Batch(7), Const::<2>), [9, 5, 14, 3, 1]);
    assert_eq!(all(Unit, Const::<0>), all(1, 0));
    assert_eq!(all(Const::<2>, Const::<7>), all(2, 7));
    assert_eq!(all(usize::MAX, 2)[..3], [usize::MAX, usize::MAX - 2, usize::MAX]);

    let halved = counting((Const::<480>.divided_by(Const::<2>), Const::<3>.plus(Unit)));
    let _: Tensor<i32, shape![240, 4]> = halved.into_shape();
}

#[test]
fn a_type_that_is_generic_over_a_memory_derives_copy() {
    #[derive(Clone, Copy, Debug)]
    struct Past<'a, M: Space>(View<'a, i32, (), RowMajor, M>);

    fn twice<M: Space>(past: Past<M>) -> [Past<M>; 2] {
        [past, past]
    }
    let x = Tensor::full((), 3).unwrap();
    assert_eq!(twice(Past(x.view())).map(|past| past.0[[]]), [3, 3]);
}

#[test]
fn generic_code_makes_pitched_tensors_with_no_tensor_at_hand() -> tenspan::Result<()> {
    fn pitches<M: Space>(on: &impl Machine<M>, height: usize) -> tenspan::Result<[usize; 2]> {
        let source = Tensor::from_fn((22, height), |[x, y]| Rgb { r: x as u8, g: y as u8, b: 1 })?;
        let copy = on.upload_pitched(source.transpose())?;
        assert_eq!(copy.to_host()?, source.transpose());
        let zeros = on.zeros_pitched::<u16, _>(extents![height, 5, 3])?;
        assert_eq!(zeros.view().to_host()?, Tensor::zeros(zeros.shape())?);
        assert_eq!(zeros.as_ptr().addr() % 64, 0);
        Ok([copy.pitch(), zeros.pitch()])
    }
    assert_eq!([pitches(&Host, 3)?, pitches(&Host, 0)?], [[128, 64]; 2]);
    let error = Host.zeros_pitched::<u8, _>((1 << 58, 1)).unwrap_err();
    assert!(matches!(error, tenspan::Error::Overflow { op: "zeros_pitched", .. }), "{error}");
    Ok(())
}
