//! Times a case file on one host thread, beside a plain copy and the peers.
//!
//! `host CASES.jsonl [--json] [--cpu-time]` prints the table. `host --checks` times the listed cases
//! at ten times their size, and indexed loops and small expressions beside plain arrays.
//! `host --functions` times the elementwise functions, and `host --products` matrix products.

mod algorithms;
mod checks;
mod functions;
mod ours;
#[cfg(feature = "peers")]
mod peers;
mod products;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cpu_time::ProcessTime;
use tenspan::Scalar;
use tenspan_benches::{
    Arguments, Case, Distribution, Op, Row, check, median, random_values, summary, with_dtype,
    with_float,
};

/// The bytes in the plain copy.
const COPY_BYTES: usize = 64 << 20;

/// The libraries take this many turns on a case, since the speed of a shared machine drifts.
const TURNS: usize = 5;

/// What a run's time is read from.
#[derive(Clone, Copy)]
enum Clock {
    Wall,
    Cpu,
}

impl Clock {
    /// The median time of `work` after a warm-up, from 1 run to 5 as a tenth of a second allows.
    fn time(self, mut work: impl FnMut()) -> f64 {
        work();
        let (started, mut seconds) = (Instant::now(), vec![]);
        let allowed = Duration::from_millis(100);
        while seconds.is_empty() || seconds.len() < 5 && started.elapsed() < allowed {
            let (cpu, wall) = (matches!(self, Self::Cpu).then(ProcessTime::now), Instant::now());
            work();
            seconds.push(cpu.map_or_else(|| wall.elapsed(), |cpu| cpu.elapsed()).as_secs_f64());
        }
        median(seconds)
    }
}

/// One library's way to run a case, from the whole input to the packed output.
struct Contender<T, U> {
    name: &'static str,
    run: fn(&Case, &[T], &mut [U]),
}

/// The median times of a case.
struct Timing {
    seconds: f64,
    /// The logical bytes of the inputs and the outputs.
    bytes: usize,
    correct: bool,
    /// What one run allocated.
    heap_bytes: u64,
    /// The time of the plain copy.
    copy: f64,
    best_peer: Option<(f64, &'static str)>,
}

/// The median time of each contender, whose number `run` gets, and that of the plain copy.
fn take_turns(clock: Clock, contenders: usize, run: &mut dyn FnMut(usize)) -> (Vec<f64>, f64) {
    let (from, mut to) =
        (random_values::<u8>(Distribution::Uniform, COPY_BYTES), vec![1; COPY_BYTES]);
    let (mut copies, mut times) = (vec![], vec![vec![]; contenders]);
    for _ in 0..TURNS {
        copies.push(clock.time(|| black_box(&mut to).copy_from_slice(black_box(&from))));
        for (contender, times) in times.iter_mut().enumerate() {
            times.push(clock.time(|| run(contender)));
        }
    }
    (times.into_iter().map(median).collect(), median(copies))
}

fn race<T: Scalar, U: Scalar>(
    case: &Case,
    clock: Clock,
    ours: fn(&Case, &[T], &mut [U]),
    peers: Vec<Contender<T, U>>,
) -> Timing {
    let input = random_values::<T>(case.distribution(), case.input_count());
    let mut output = vec![U::default(); case.output_count()];
    let heap_bytes = allocation_counter::measure(|| ours(case, &input, &mut output)).bytes_total;
    let runs: Vec<_> = [ours].into_iter().chain(peers.iter().map(|peer| peer.run)).collect();
    let mut correct = runs.iter().map(|run| {
        output.fill(99u8.cast());
        run(case, &input, &mut output);
        check(case, &input, &output)
    });
    let ours_is_correct = correct.next() == Some(true);
    for (correct, Contender { name, .. }) in correct.zip(&peers) {
        // The peers promise no bound on the error of a sum.
        assert!(correct || matches!(case.op, Op::Sum(_)), "{name} is wrong on {}", case.name);
    }

    let (times, copy) = take_turns(clock, runs.len(), &mut |at| {
        runs[at](case, black_box(&input), black_box(&mut output))
    });
    let peers = times[1..].iter().zip(&peers).map(|(&seconds, peer)| (seconds, peer.name));
    let best_peer = peers.min_by(|a, b| a.0.total_cmp(&b.0));
    Timing {
        seconds: times[0],
        bytes: case.bytes(),
        correct: ours_is_correct,
        heap_bytes,
        copy,
        best_peer,
    }
}

/// Times a case, and with `peers` the other libraries too.
fn run(case: &Case, clock: Clock, peers: bool) -> Timing {
    macro_rules! race {
        ($op:ident: $($ty:ty),*) => {{
            let peers = match peers {
                #[cfg(feature = "peers")]
                true => peers::$op::<$($ty),*>(case),
                _ => vec![],
            };
            race(case, clock, ours::$op::<$($ty),*>, peers)
        }};
    }
    match case.op {
        Op::Copy => with_dtype!(case.dtype, T => race!(copy: T)),
        Op::Cast(to) => with_dtype!(case.dtype, T => with_dtype!(to, U => race!(cast: T, U))),
        Op::Normalise(to) => {
            with_dtype!(case.dtype, T => with_dtype!(to, U => race!(normalise: T, U)))
        }
        Op::Sum(_) => with_dtype!(case.dtype, T => race!(sum: T)),
        Op::Max(_) => with_dtype!(case.dtype, T => race!(max: T)),
        Op::Run(_) => with_dtype!(case.dtype, T => algorithms::race::<T>(case, clock))
            .expect("a case's shapes agree"),
        // The peer of these is NumPy, which `peers.py` runs.
        Op::Var(_) => with_float!(case.dtype, T => race(case, clock, ours::var::<T>, vec![])),
        Op::Apply(_) => with_float!(case.dtype, T => race(case, clock, ours::apply::<T>, vec![])),
    }
}

fn main() -> Result<()> {
    if std::env::args_os().skip(1).eq(["--functions"]) {
        return functions::run();
    }
    if std::env::args_os().skip(1).eq(["--products"]) {
        return products::run();
    }
    if std::env::args_os().skip(1).eq(["--checks"]) {
        return checks::run();
    }
    let Arguments { cases, json, cpu_time } = Arguments::read()?;
    let clock = if cpu_time { Clock::Cpu } else { Clock::Wall };
    let mut rows = vec![];
    for case in &cases {
        let Timing { seconds, bytes, correct, heap_bytes, copy, best_peer } =
            run(case, clock, true);
        let share = |seconds| bytes as f64 / seconds / (2.0 * COPY_BYTES as f64 / copy);
        let row = Row {
            name: case.name.clone(),
            seconds,
            share: share(seconds),
            correct,
            best_peer_share: best_peer.map(|(seconds, _)| share(seconds)),
            best_peer: best_peer.map_or("", |(_, name)| name),
            heap_bytes: Some(heap_bytes),
        };
        row.print(json);
        rows.push(row);
    }
    if !json && !rows.is_empty() {
        println!("{}", summary(&rows));
    }
    ensure!(rows.iter().all(|row| row.correct), "a result is wrong");
    Ok(())
}
