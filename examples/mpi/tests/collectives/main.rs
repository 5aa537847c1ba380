//! Each collective against one device's result for the whole array, on uneven shards, and with faults on one rank.

mod faulty;
#[path = "../launch/mod.rs"]
mod launch;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use isobit::{
    Array, Complex32, Ddof, Device, Element, Float, Generator, Number, Ordered, Summable, bf16, s,
};
use isobit_mpi::mpi::traits::Communicator;
use isobit_mpi::{Over, Ranks, mpi};

type Outcome = Result<(), Box<dyn std::error::Error>>;

const SHAPE: [usize; 2] = [60, 12];

struct Job {
    ranks: Ranks,
    device: Device,
}

#[track_caller]
fn same<T: Element>(got: &Array<T>, expected: &Array<T>) {
    let bytes = |array: &Array<T>| array.as_any().to_bytes().unwrap();
    assert!(
        got.shape() == expected.shape() && bytes(got) == bytes(expected),
        "{got} is not {expected}"
    );
}

#[track_caller]
fn refused<T>(result: isobit_mpi::Result<T>, rank: usize, words: &str) {
    let error = result.err().expect("it is an error on every rank");
    assert!(error.rank == rank && error.message.contains(words), "{error}");
}

impl Job {
    /// This rank's rows. Later ranks have more, and every third from the first has none.
    fn rows(&self, len: usize) -> Range<usize> {
        let count = self.ranks.count();
        let weight = |rank: usize| if rank.is_multiple_of(3) && count > 2 { 0 } else { rank + 1 };
        let start = |rank: usize| {
            len * (0..rank).map(weight).sum::<usize>() / (0..count).map(weight).sum::<usize>()
        };
        start(self.ranks.rank())..start(self.ranks.rank() + 1)
    }

    fn shard<T: Element>(&self, whole: &Array<T>) -> isobit::Result<Array<T>> {
        whole.slice(s![self.rows(whole.shape()[0])])?.to_device(&self.device)
    }

    fn sums<T: Summable>(&self, whole: &Array<T>) -> Outcome {
        let (ranks, x) = (&self.ranks, self.shard(whole)?);
        same(&ranks.sum(&x, Over::All)?, &whole.sum()?);
        same(&ranks.sum(&x, Over::Rows)?, &whole.sum_axis(0)?);
        same(&ranks.mean(&x, Over::Rows)?, &whole.mean_axis(0)?);
        Ok(())
    }

    fn arithmetic<T: Number>(&self, whole: &Array<T>) -> Outcome {
        let (ranks, x, other) = (&self.ranks, self.shard(whole)?, whole.flip(0)?);
        self.sums(whole)?;
        same(&ranks.dot(&x, &self.shard(&other)?, Over::Rows)?, &whole.vecdot_axes(&other, 0)?);
        same(&ranks.cumsum(&x, Over::Rows)?, &self.shard(&whole.cumsum_axis(0)?)?);

        let indices =
            Generator::new(3).integers::<i32>(&Device::cpu(), [whole.shape()[0]], -20..20)?;
        let (mut expected, mut target) = (other.clone(), other.to_device(&self.device)?);
        expected.add_at_axis(&indices, whole, 0)?;
        ranks.add_at(&mut target, &self.shard(&indices)?, &x)?;
        same(&target, &expected);
        Ok(())
    }

    fn spread<F: Float>(&self, whole: &Array<F>) -> Outcome {
        let x = self.shard(whole)?;
        for ddof in [Ddof(1), Ddof(SHAPE[0])] {
            same(&self.ranks.var(&x, ddof, Over::Rows)?, &whole.var_axes(ddof, 0)?);
        }
        Ok(())
    }

    fn order<T: Ordered>(&self, whole: &Array<T>) -> Outcome {
        let (ranks, x) = (&self.ranks, self.shard(whole)?);
        same(&ranks.min(&x, Over::Rows)?, &whole.min_axis(0)?);
        same(&ranks.max(&x, Over::All)?, &whole.max()?);
        same(&ranks.argmin(&x, Over::All)?, &whole.argmin()?);
        same(&ranks.argmax(&x, Over::Rows)?, &whole.argmax_axis_as(0)?);
        let (got, expected) = (ranks.top_k(&x, 9, Over::Rows)?, whole.top_k_axis(9, 0)?);
        same(&got.0, &expected.0);
        same(&got.1, &expected.1.cast()?);

        let numbers = Device::cpu().arange::<u32>(whole.len())?;
        let (keys, order) =
            ranks.sort_by_key(&x, &self.shard(&numbers.reshape(whole.shape())?)?)?;
        let expected = whole.flatten()?.sort_by_key(&numbers)?;
        assert!(keys.len().abs_diff(whole.len() / ranks.count()) <= 1);
        same(&ranks.gather(&keys)?, &expected.0);
        same(&ranks.gather(&order)?, &expected.1);
        Ok(())
    }

    fn results(&self) -> Outcome {
        let (ranks, cpu, mut generator) = (&self.ranks, Device::cpu(), Generator::new(2));
        let mut normal = |shape: &[usize]| generator.normal::<f32>(&cpu, shape);
        let wide = (normal(&SHAPE)? * (normal(&SHAPE)? * 5.0)?.exp()?)?;
        let few = normal(&SHAPE)?.round()?;

        // Some columns cancel, overflow on the way, underflow, or are not finite.
        let mut hostile = wide.clone();
        hostile.assign(s![30.., 0], (-wide.slice(s![..30, 0])?)?)?;
        hostile.assign(s![.., 1], (few.slice(s![.., 1])?.sign()? * f32::MAX)?)?;
        hostile.assign(s![.., 2], (few.slice(s![.., 2])? * f32::from_bits(1))?)?;
        hostile.assign(s![.., 3], -0.0)?;
        hostile.assign(s![7, 4..6], f32::INFINITY)?;
        hostile.assign(s![50, 5..7], f32::NEG_INFINITY)?;
        hostile.assign(s![..;25, 7], f32::from_bits(0xFFC0_0123))?;
        for whole in [&wide, &hostile] {
            self.arithmetic(whole)?;
            self.spread(whole)?;
            self.order(whole)?;
        }
        let x = self.shard(&hostile)?;
        let (left, right) = (self.shard(&few)?.t(), few.t());
        same(&ranks.matmul_exact(&left, &x)?, &right.matmul_exact(&hostile)?);

        let doubles = (hostile.cast::<f64>()? / 3.0)?;
        self.arithmetic(&doubles)?;
        self.spread(&doubles)?;
        self.order(&doubles)?;
        self.arithmetic::<Complex32>(&wide.complex(&few)?)?;
        self.sums(&wide.cast::<bf16>()?)?;
        let integers = Generator::new(4).bits::<i64>(&cpu, SHAPE)?;
        self.arithmetic(&integers)?;
        self.arithmetic(&integers.cast::<u8>()?)?;
        self.order(&integers)?;
        self.order(&few.cast::<i8>()?)?;
        self.order(&cpu.full(SHAPE, 7_u32)?)?;

        let (bins, edges) = (few.abs()?.cast::<u32>()?, cpu.array(&[-1.0f32, 0.0, 2.5])?);
        same(&ranks.bincount(&self.shard(&bins)?, 2)?, &bins.flatten()?.bincount(2)?);
        same(&ranks.histogram(&x, &edges.to_device(&self.device)?)?, &hostile.histogram(&edges)?);

        // The longer of these is reduced in a block for each rank.
        for len in [0, 3, 2001] {
            let gradients = (normal(&[ranks.count(), len])? * 9.0)?.sinh()?;
            let own = gradients.slice(s![ranks.rank()])?.to_device(&self.device)?;
            same(&ranks.all_reduce(&own)?, &gradients.sum_axis(0)?);
        }

        let none = self.device.zeros::<f32>([0, 2])?;
        self.sums(&cpu.zeros::<f32>([0, 2])?)?;
        same(&ranks.sort(&none)?, &cpu.zeros([0])?);
        refused(ranks.max(&none, Over::Rows), 0, "no elements");
        Ok(())
    }

    fn faults(&self) -> Outcome {
        let (ranks, last) = (&self.ranks, self.ranks.count() - 1);
        let is_last = ranks.rank() == last;
        let x = self.device.ones::<f32>([2, 3])?;
        let mut target = x.clone();
        let indices = self.device.array(&[0, if is_last { 2 } else { 1 }])?;
        refused(ranks.add_at(&mut target, &indices, &x), last, "index 2 is out of range");
        same(&target, &x);
        refused(ranks.top_k(&x, 100, Over::Rows), 0, "cannot take 100");
        refused(
            ranks.together(|| if is_last { panic!("on purpose") } else { Ok(()) }),
            last,
            "on purpose",
        );
        if last > 0 {
            let odd = if is_last { x.t() } else { x.clone() };
            refused(ranks.sum(&odd, Over::Rows), last, "rows of shape [2]");
            refused(ranks.all_reduce(&odd), last, "[3, 2]");
            refused(ranks.dot(&x, &odd, Over::All), last, "do not match");
            refused(
                if is_last { ranks.min(&x, Over::All) } else { ranks.max(&x, Over::All) },
                last,
                "min",
            );
            refused(
                ranks.histogram(&x, &self.device.array(&[0.0, f32::from(is_last) + 1.0])?),
                last,
                "edges",
            );
        }

        // The last rank's device is lost at each of its calls in turn, until one run gets through.
        let device = if is_last { faulty::device() } else { Device::cpu() };
        let (x, indices) = (device.array(&[2.0f32, 1.0])?, device.array(&[0, 0])?);
        let calls: [&dyn Fn() -> isobit_mpi::Result<()>; 4] = [
            &|| ranks.cumsum(&x, Over::All).map(drop),
            &|| ranks.argmax(&x, Over::All).map(drop),
            &|| ranks.sort(&x).map(drop),
            &|| ranks.add_at(&mut x.clone(), &indices, &x),
        ];
        for call in calls {
            let runs = (0..).map(|left| {
                faulty::CALLS_LEFT.store(left, Relaxed);
                call()
            });
            let failed =
                runs.take_while(Result::is_err).map(|run| refused(run, last, "it was lost"));
            assert!(failed.count() > 5);
        }
        Ok(())
    }
}

fn on_this_rank() -> Outcome {
    let universe = mpi::initialize().ok_or("MPI was already started")?;
    let world = universe.world();
    // With three ranks, nearly every message is split.
    let ranks =
        Ranks::new(&world).with_longest_message(if world.size() == 3 { 56 } else { usize::MAX });
    let job = Job { device: ranks.device()?, ranks };
    let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        job.results().and_then(|()| job.faults())
    }));
    if let Ok(Err(error)) = &passed {
        eprintln!("{error}");
    }
    if !matches!(passed, Ok(Ok(()))) {
        world.abort(1);
    }
    Ok(())
}

fn main() -> Outcome {
    if std::env::args().any(|argument| argument == "--rank") {
        return on_this_rank();
    }
    let program = std::env::current_exe()?;
    for count in launch::COUNTS {
        let output = launch::on_ranks(count, &[program.as_ref(), "--rank".as_ref()]);
        assert!(
            output.status.success(),
            "on {count} ranks: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        println!("test collectives on {count} ranks ... ok");
    }
    Ok(())
}
