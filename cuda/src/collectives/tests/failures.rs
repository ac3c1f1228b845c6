//! Peers that die, hang or never come.

use tenspan::reduce::Sum;

use super::*;
use crate::Graph;

const SHORT: Duration = Duration::from_millis(500);

/// Runs `test` on rank 0 and `peer` on rank 1, which need not return.
fn against(
    peer: impl FnOnce(&Communicator) -> Result<()>,
    test: impl FnOnce(Communicator) -> Result<()>,
) -> Result<()> {
    if ran_in_ranks(2, 1, &[]) {
        return Ok(());
    }
    let world = Communicator::from_env(LIMIT)?;
    let gpu = world.gpu().clone();
    if world.rank() == 0 { test(world) } else { peer(&world) }?;
    assert_eq!(values(&(&gpu.upload([1, 2])? * 2).eval()?), [2, 4], "the GPU is usable");
    gpu.synchronize()
}

/// Passes the check with this signature, and then does `instead` in place of its part.
fn agree_and(world: &Communicator, signature: &str, instead: fn() -> !) -> Result<()> {
    let prepare = |_: crate::storage::Queue<'_>| Ok((Default::default(), ()));
    // SAFETY: it touches no memory, and makes no call to NCCL.
    unsafe { world.perform("test", &[], &|| signature.into(), prepare, |_, (), _| instead()) }
}

fn hang() -> ! {
    std::thread::sleep(2 * LIMIT);
    std::process::exit(1)
}

#[track_caller]
fn assert_timeout<T: Debug>(outcome: Result<T>) {
    let error = outcome.unwrap_err();
    assert!(
        matches!(CollectiveError::of(&error), Some(CollectiveError::Timeout { .. })),
        "{error}"
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs a GPU"]
fn a_killed_peer_spoils_what_depends_on_it_and_nothing_else() -> Result<()> {
    use rustix::process::{Signal, getpid, kill_process};

    fn die() -> ! {
        // The signature has to reach the other rank first.
        std::thread::sleep(2 * SHORT);
        kill_process(getpid(), Signal::KILL).unwrap();
        hang()
    }
    let first = |world: &Communicator| {
        let mut x = world.gpu().upload([1f32; 8])?;
        world.all_reduce(&mut x, Sum).map(|()| x)
    };
    let peer = |world: &Communicator| {
        first(world)?;
        agree_and(world, "calls all_reduce (sum) on f32 [8]", die)
    };
    against(peer, |world| {
        let (earlier, gpu) = (first(&world)?, world.gpu().clone());
        let (mut x, mut pinned) = ((&earlier * 2.0).eval()?, gpu.zeros_pinned((8,))?);
        world.all_reduce(&mut x, Sum)?;
        world.set_timeout(6 * SHORT);
        let derived = (&x * 2.0).eval()?;
        pinned.copy_from(&derived)?;

        // NCCL may notice the closed socket before the time is up.
        let cause = message(world.synchronize()).replace("synchronize", "");
        assert!(cause.contains("rank 0 gave up") || cause.contains("rank 0 has failed"), "{cause}");
        let second = alone(&gpu)?;
        let outcomes = [
            gpu.stream().synchronize(),
            x.download().map(drop),
            derived.download().map(drop),
            derived.download().map(drop),
            pinned.host().map(drop),
            derived.lend(gpu.stream(), drop),
            second.all_gather(&derived).map(drop),
            world.all_gather(&earlier).map(drop),
        ];
        for text in outcomes.map(message) {
            assert!(text.ends_with(&cause), "{text}");
        }
        assert_eq!(values(&second.all_gather(&earlier)?), [2.0; 8]);
        world.dismiss_failure();
        x.copy_from(&earlier)?;
        assert_eq!(values(&x), [2.0; 8]);
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_peer_that_hangs_in_a_replay_is_given_up_with_the_graph_alive() -> Result<()> {
    let capture = |world: &Communicator| {
        let (gpu, x) = (world.gpu(), world.gpu().upload([1u32])?);
        Graph::capture(gpu, x, |x| world.all_reduce(x, Sum)).map_err(tenspan::Error::from)
    };
    let peer = |world: &Communicator| {
        let _graph = capture(world)?;
        let signature = "replays captured calls 1 (the first calls all_reduce (sum) on u32 [1])";
        agree_and(world, signature, hang)
    };
    against(peer, |world| {
        let (mut graph, gpu) = (capture(&world)?, world.gpu().clone());
        graph.replay()?;
        world.set_timeout(SHORT);
        drop(world);
        assert_timeout(graph.tensors().download());
        assert_timeout(gpu.synchronize());
        assert_timeout(graph.replay());
        assert_timeout(graph.into_parts().0.download());
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_peer_that_hangs_while_nccl_connects_is_given_up() -> Result<()> {
    let peer = |world: &Communicator| {
        world.group().run()?;
        agree_and(world, "runs a group\n>0 u8 [1]", hang)
    };
    against(peer, |world| {
        let mut x = world.gpu().upload([0u8])?;
        world.group().run()?;
        world.synchronize()?;
        world.set_timeout(4 * SHORT);
        assert_timeout(world.group().receive(&mut x, 1).run());
        // It got past the check, so the receive may have begun.
        assert_timeout(x.download());
        assert_timeout(world.gpu().synchronize());
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_peer_that_stops_calling_is_given_up_and_the_tensor_is_kept() -> Result<()> {
    let peer = |world: &Communicator| world.group().run().map(|()| hang());
    against(peer, |world| {
        let mut x = world.gpu().upload([7u8])?;
        world.group().run()?;
        world.synchronize()?;
        world.set_timeout(SHORT);
        assert_timeout(world.all_reduce(&mut x, Sum));
        assert_eq!(values(&x), [7]);
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_peer_that_never_joins_and_bad_arguments_are_errors() -> Result<()> {
    if ran_in_ranks(1, 1, &[]) {
        return Ok(());
    }
    let (gpu, id) = (Gpu::open(0)?, Id::new()?);
    assert_timeout(Communicator::new(&gpu, 0, 2, &id, SHORT));
    let expected = "Communicator::new: a communicator cannot have rank 2 and size 2";
    assert_eq!(message(Communicator::new(&gpu, 2, 2, &id, SHORT)), expected);
    let text = message(Communicator::from_file(&gpu, 0, usize::MAX, "unused", SHORT));
    assert!(text.ends_with(&format!("cannot have rank 0 and size {}", usize::MAX)), "{text}");
    // Zeros are no address at all.
    let text = message(Communicator::new(&gpu, 1, 2, &Id::from_bytes(&[0; 128])?, LIMIT));
    assert!(text.contains("the communicator of rank 1 has failed: nccl"), "{text}");
    assert_eq!(values(&alone(&gpu)?.all_gather(&gpu.upload([5u8])?)?), [5]);
    Ok(())
}
