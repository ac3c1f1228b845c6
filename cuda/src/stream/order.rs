//! Who must wait for whom. It knows no driver, so it is tested against a model.

use smallvec::SmallVec;

use crate::driver::DriverResult;

/// A queue of work that runs in order: a stream, or a test's model of one.
pub(crate) trait Timeline: Clone + PartialEq {
    /// A ticket for all the work queued so far.
    fn ticket(&self) -> u64;
    /// Whether the host has seen the work of this ticket finish.
    fn has_finished(&self, ticket: u64) -> bool;
    /// Makes later work here wait for all the work that `other` holds now.
    fn follow(&self, other: &Self) -> DriverResult;
    /// Looks, without blocking, whether all the work queued so far has finished.
    fn poll(&self) -> DriverResult<bool>;
    /// Blocks until all the work queued so far has finished.
    fn finish(&self) -> DriverResult;
}

/// What an operation does to an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    /// Includes reading.
    Write,
}

/// A point in a timeline.
#[derive(Clone)]
pub(crate) struct Mark<S> {
    pub stream: S,
    ticket: u64,
}

impl<S: Timeline> Mark<S> {
    #[inline]
    pub fn now(stream: &S) -> Self {
        Self { stream: stream.clone(), ticket: stream.ticket() }
    }

    /// Moves the mark to the present end of its stream.
    #[inline]
    pub fn renew(&mut self) {
        self.ticket = self.stream.ticket();
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        !self.stream.has_finished(self.ticket) && !waits_are_off()
    }

    /// Puts this point before the later work of `stream`, or with `None` waits for it.
    #[inline]
    pub fn precede(&self, stream: Option<&S>) -> DriverResult {
        match stream {
            Some(stream) if *stream == self.stream => Ok(()),
            _ if !self.is_pending() => Ok(()),
            Some(stream) => stream.follow(&self.stream),
            None => self.stream.finish(),
        }
    }

    /// As [`Self::precede`], for a free, which cannot report an error. False means that the work
    /// may still run, so the memory has to leak. After a fault no work runs any more.
    #[inline]
    pub fn precede_free(&self, stream: Option<&S>) -> bool {
        let ordered = self.precede(stream).or_else(|_| self.precede(None));
        ordered.err().is_none_or(|error| error.is_sticky())
    }
}

/// From this many readers on, their streams are asked whether they have finished.
const MANY_READERS: usize = 16;

/// The streams that have used an allocation since they were last ordered.
///
/// Every earlier use comes before the writer's mark, and every reader has waited for the writer.
#[derive(Clone)]
pub(crate) struct Users<S> {
    writer: Option<Mark<S>>,
    readers: SmallVec<[Mark<S>; 2]>,
}

impl<S: Timeline> Users<S> {
    #[inline]
    pub fn new(writer: Option<&S>) -> Self {
        Self { writer: writer.map(Mark::now), readers: SmallVec::new() }
    }

    /// The uses that must be over before a new one starts.
    #[inline]
    pub fn conflicts(&self, access: Access) -> impl Iterator<Item = &Mark<S>> {
        match access {
            Access::Write if !self.readers.is_empty() => self.readers.iter(),
            _ => self.writer.as_slice().iter(),
        }
    }

    /// The stream to free on: one that still uses the memory, so that no other is held up.
    #[inline]
    pub fn last(&self) -> Option<&S> {
        self.conflicts(Access::Write)
            .filter(|mark| mark.is_pending())
            .last()
            .map(|mark| &mark.stream)
    }

    /// Queues on `stream` the waits that `access` needs.
    #[inline]
    pub fn admit(&self, stream: &S, access: Access) -> DriverResult {
        if access == Access::Read && self.readers.iter().any(|mark| mark.stream == *stream) {
            return Ok(());
        }
        self.conflicts(access).try_for_each(|mark| mark.precede(Some(stream)))
    }

    /// Notes work that was queued on `stream` after [`Self::admit`].
    #[inline]
    pub fn note(&mut self, stream: &S, access: Access) {
        if access == Access::Write {
            self.readers.clear();
            match &mut self.writer {
                Some(mark) if mark.stream == *stream => mark.renew(),
                writer => *writer = Some(Mark::now(stream)),
            }
        } else if let Some(mark) = self.readers.iter_mut().find(|mark| mark.stream == *stream) {
            mark.renew();
        } else {
            // Streams that nobody waits for would otherwise pile up here, and never be destroyed.
            if self.readers.len() >= MANY_READERS && self.readers.len().is_power_of_two() {
                self.readers.iter().for_each(|mark| _ = mark.stream.poll());
            }
            self.readers.retain(|mark| mark.is_pending());
            self.readers.push(Mark::now(stream));
        }
    }
}

#[cfg(not(test))]
fn waits_are_off() -> bool {
    false
}

#[cfg(test)]
fn waits_are_off() -> bool {
    WAITS_OFF.get()
}

#[cfg(test)]
thread_local! {
    /// Lets a test show that it fails without the waits.
    pub(crate) static WAITS_OFF: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stream::model::{Machine, Model, Work};

    fn run(users: &mut Users<Model>, stream: &Model, access: Access) -> Work {
        users.admit(stream, access).unwrap();
        let work = stream.enqueue();
        users.note(stream, access);
        work
    }

    /// Runs random reads, writes and host accesses, and counts the pairs that race.
    fn races(seed: u64) -> usize {
        let (machine, mut random) = (Machine::new(5), fastrand::Rng::with_seed(seed));
        let mut buffers = vec![(Users::<Model>::new(None), Vec::<(Work, Access)>::new()); 3];
        let mut races = 0;
        for _ in 0..300 {
            let (users, history) = &mut buffers[random.usize(..3)];
            let access = if random.u8(..3) == 0 { Access::Write } else { Access::Read };
            let earlier = history.iter().filter(|it| it.1.max(access) == Access::Write);
            if random.u8(..8) == 0 {
                users.conflicts(access).for_each(|mark| mark.precede(None).unwrap());
                races += earlier.filter(|it| !machine.host_comes_after(it.0)).count();
            } else {
                let stream = machine.stream(random.usize(..5));
                let work = run(users, &stream, access);
                races += earlier.filter(|it| !stream.comes_after(it.0)).count();
                history.push((work, access));
            }
        }
        races
    }

    #[test]
    fn conflicting_uses_are_always_ordered() {
        assert_eq!((0..100).map(races).sum::<usize>(), 0);
    }

    #[test]
    fn the_model_finds_races_without_the_waits() {
        WAITS_OFF.set(true);
        assert!(races(0) > 0);
        WAITS_OFF.set(false);
    }

    #[test]
    fn a_free_does_not_hold_up_the_stream_that_only_produced_the_data() {
        let machine = Machine::new(2);
        let [producer, consumer] = [0, 1].map(|index| machine.stream(index));
        let mut users = Users::new(Some(&producer));
        let written = run(&mut users, &producer, Access::Write);
        run(&mut users, &consumer, Access::Read);
        assert!(users.last() == Some(&consumer) && consumer.comes_after(written));
        assert!(users.conflicts(Access::Write).all(|mark| mark.precede_free(users.last())));
        assert_eq!(machine.waits(), 1);
        consumer.finish().unwrap();
        assert!(users.last().is_none());
    }

    #[test]
    fn readers_that_nobody_waits_for_do_not_pile_up() {
        let (machine, mut users) = (Machine::new(200), Users::new(None));
        machine.keep_up();
        for index in 0..200 {
            run(&mut users, &machine.stream(index), Access::Read);
            assert!(users.readers.len() <= MANY_READERS);
        }
    }

    #[test]
    fn no_wait_is_queued_that_is_not_needed() {
        let machine = Machine::new(3);
        let [a, b, c] = [0, 1, 2].map(|index| machine.stream(index));
        let mut users = Users::new(Some(&a));
        for access in [Access::Write, Access::Read, Access::Write] {
            run(&mut users, &a, access);
        }
        assert_eq!(machine.waits(), 0, "one stream");
        for _ in 0..3 {
            run(&mut users, &b, Access::Read);
            run(&mut users, &c, Access::Read);
        }
        assert_eq!(machine.waits(), 2, "each reader waits for the writer once");
        [&a, &b, &c].iter().for_each(|stream| stream.finish().unwrap());
        run(&mut users, &b, Access::Write);
        assert_eq!(machine.waits(), 2, "finished work");
    }
}
