//! Ranks that disagree.

use tenspan::reduce::{Max, Sum};

use super::*;

#[test]
#[ignore = "needs a GPU"]
fn both_sides_are_named_and_nothing_is_written() -> Result<()> {
    on_ranks(2, |world| {
        let (gpu, rank) = (world.gpu(), world.rank());
        let mut x = gpu.upload(&Tensor::from_fn((2usize, 3usize), |_| 1.0 + rank as f32)?)?;
        let mut integers = gpu.zeros::<i32, _>((2, 3))?;
        let usual = "calls all_reduce (sum) on f32 [2, 3]";
        let others = [
            ("all_reduce", "calls all_reduce (max) on f32 [2, 3]"),
            ("all_reduce", "calls all_reduce (sum) on i32 [2, 3]"),
            ("all_reduce", "calls all_reduce (sum) on f32 [3, 2]"),
            ("all_reduce", "calls all_reduce (sum) on f32 [0, 3]"),
            ("all_gather", "calls all_gather on f32 [2, 3]"),
            ("group", "runs a group"),
        ];
        for (case, (op, other)) in others.into_iter().enumerate() {
            let outcome = match case {
                _ if rank == 0 => world.all_reduce(&mut x, Sum),
                0 => world.all_reduce(&mut x, Max),
                1 => world.all_reduce(&mut integers, Sum),
                2 => world.all_reduce(x.view_mut().try_reshape((3, 2))?, Sum),
                3 => world.all_reduce(x.view_mut().slice(Axis::<0>, ..0)?, Sum),
                4 => world.all_gather(&x).map(drop),
                _ => world.group().send(&x, 0).run(),
            };
            let expected = [
                format!("all_reduce: rank 0 {usual}, but rank 1 {other}"),
                format!("{op}: rank 1 {other}, but rank 0 {usual}"),
            ];
            assert_eq!(message(outcome), expected[rank]);
        }

        let text = message(world.broadcast(&mut x, rank));
        assert!(text.contains("from rank 0 on") && text.contains("from rank 1 on"), "{text}");
        let short = match rank {
            0 => world.group().send(&x, 1).run(),
            _ => world.group().receive(x.at_mut(0), 0).run(),
        };
        let expected = "group: rank 0 sends f32 [2, 3] to rank 1, but rank 1 receives f32 [3]";
        assert_eq!(message(short), expected);
        let expected = "group: rank 0 sends f32 [2, 3] to rank 1, but rank 1 receives nothing";
        assert_eq!(message(world.group().send(&x, 1 - rank).run()), expected);

        // A call that only one rank cannot make must not leave the other waiting, or one call behind.
        let failure = "reduce: a communicator cannot have rank 7 and size 2";
        let told =
            "reduce: rank 0 calls reduce (sum) to rank 0 on f32 [2, 3], but rank 1 has failed";
        let expected = [format!("{told} ({failure})"), failure.into()];
        assert_eq!(message(world.reduce(&mut x, Sum, 7 * rank)), expected[rank]);
        let expected = "all_to_all: the first extent of [3] must be the number of ranks, 2";
        assert_eq!(message(world.all_to_all(x.at(0))), expected);
        let huge = x.at(0).at(0).try_broadcast((1usize << 58,))?;
        assert!(matches!(world.all_gather(huge), Err(tenspan::Error::OutOfMemory { .. })));

        assert_eq!(values(&x), [1.0 + rank as f32; 6]);
        world.all_reduce(&mut x, Sum)?;
        assert_eq!(values(&x), [3.0; 6]);
        Ok(())
    })
}
