//! Capture and replay.

use tenspan::reduce::Sum;

use super::*;
use crate::Graph;

#[test]
#[ignore = "needs a GPU"]
fn collectives_replay_on_new_input_and_outlive_their_communicators() -> Result<()> {
    on_ranks(2, |world| {
        let (gpu, rank) = (world.gpu().clone(), world.rank());
        let (second, tensors) =
            (alone(&gpu)?, (gpu.zeros::<i16, _>((4,))?, gpu.zeros::<i16, _>((2, 4))?));
        let mut graph = Graph::capture(&gpu, tensors, |(x, swapped)| {
            let own = world.all_gather(&*x)?;
            world.group().send(&own, 1 - rank).receive(&mut *swapped, 1 - rank).run()?;
            world.all_reduce(&mut *x, Sum)?;
            assert!(message(second.all_gather(&*x)).contains("checked calls of one communicator"));
            // SAFETY: it has no peers.
            unsafe { second.unchecked(|| second.all_gather(&*x)) }
        })?;
        let mut unchecked = Graph::capture(&gpu, gpu.upload([1f32])?, |x| {
            // SAFETY: both ranks capture this, and replay it in the same places.
            unsafe { world.unchecked(|| world.all_reduce(x, Sum)) }
        })?;
        let mut communicators = Some((world, second));
        for step in 1..4 {
            graph.tensors_mut().0.copy_from(&[step * (rank as i16 + 1); 4])?;
            assert_eq!(values(graph.replay()?), [3 * step; 4]);
            assert_eq!(values(&graph.tensors().1), [[step; 4], [2 * step; 4]].concat());
            unchecked.replay()?;
            communicators.take_if(|_| step == 2);
        }
        assert_eq!(values(unchecked.tensors()), [8.0]);
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn each_capture_and_each_replay_is_checked() -> Result<()> {
    on_ranks(2, |world| {
        let (gpu, rank) = (world.gpu(), world.rank());
        let capture = |len: usize| {
            let graph =
                Graph::capture(gpu, gpu.upload(vec![1u32; len])?, |x| world.all_reduce(x, Sum));
            graph.map_err(tenspan::Error::from)
        };
        let names = |text: String, sides: [&str; 2]| {
            assert!(sides.iter().all(|side| text.contains(side)), "{text}");
        };
        names(message(capture(1 + rank)), ["u32 [1] in a capture", "u32 [2] in a capture"]);

        let mut graphs = [capture(4)?, capture(4)?];
        graphs[0].replay()?;
        // Having agreed before counts for nothing, and nor does being alike.
        names(
            message(graphs[rank].replay()),
            ["0 replays captured calls 1", "1 replays captured calls 2"],
        );
        let outcome = match rank {
            0 => graphs[0].replay().map(drop),
            _ => world.all_reduce(graphs[0].tensors_mut(), Sum),
        };
        names(message(outcome), ["rank 0 replays", "rank 1 calls all_reduce (sum) on u32 [4]"]);

        let mut other = gpu.zeros((4,))?;
        let mut swap = |graph: &mut Graph<_>| {
            if rank == 1 {
                std::mem::swap(graph.tensors_mut(), &mut other);
            }
        };
        swap(&mut graphs[1]);
        names(message(graphs[1].replay()), ["replay: ", "tensors was replaced"]);
        swap(&mut graphs[1]);

        graphs[0].replay()?;
        assert_eq!(graphs.each_ref().map(|it| values(it.tensors())), [[4; 4], [1; 4]]);
        Ok(())
    })
}
