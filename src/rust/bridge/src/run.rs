//! The one owner of threads, seeds, progress, interrupts and panics.

use std::any::Any;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Once;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use dimorphia_core::{Control, Error, Job};
use extendr_api::deserializer::from_robj;
use extendr_api::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::convert::ToR;

const WATCH_EVERY: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
struct Settings {
    /// Two 32-bit halves, since R has no wider integer.
    seed: [f64; 2],
    threads: usize,
}

/// A failure on its way to becoming an R condition.
struct Failure {
    class: &'static str,
    message: String,
    /// The part of the request at fault, from 1.
    culprit: Option<i32>,
}

impl Failure {
    fn internal(cause: impl ToString) -> Self {
        Self { class: "internal", message: cause.to_string(), culprit: None }
    }

    fn panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        Self::internal(
            text.or(payload.downcast_ref::<String>().map(String::as_str)).unwrap_or("a panic"),
        )
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let culprit = error.culprit().map(|index| index as i32 + 1);
        Self { class: error.class(), message: error.to_string(), culprit }
    }
}

/// Runs `work` away from R's thread, and gives `list(value = )` or `list(class = , message = )`.
///
/// Failures return as data. Raised from here, their text would be read as a printf format.
/// `context` holds the [`Settings`], and a function `watch(done, total)` that returns `FALSE` to stop.
pub fn run<Request, Answer>(
    request: &Robj,
    context: &List,
    work: impl FnOnce(&Request, Job) -> dimorphia_core::Result<Answer> + Send,
) -> List
where
    Request: DeserializeOwned + Sync,
    Answer: ToR + Send,
{
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| std::panic::set_hook(Box::new(|_| {})));

    let attempt = || -> std::result::Result<Robj, Failure> {
        let request: Request = from_robj(request).map_err(Failure::internal)?;
        let settings = context.dollar("settings").and_then(|list| from_robj(&list));
        let watch = context.dollar("watch").and_then(Function::try_from);
        let (settings, watch) =
            (settings.map_err(Failure::internal)?, watch.map_err(Failure::internal)?);
        Ok(supervise(&settings, &watch, |job| work(&request, job))?.to_r())
    };
    match catch_unwind(AssertUnwindSafe(attempt))
        .unwrap_or_else(|payload| Err(Failure::panic(payload)))
    {
        Ok(value) => list!(value = value),
        Err(Failure { class, message, culprit }) => {
            list!(class = class, message = message, culprit = culprit)
        }
    }
}

fn supervise<Answer: Send>(
    settings: &Settings,
    watch: &Function,
    work: impl FnOnce(Job) -> dimorphia_core::Result<Answer> + Send,
) -> std::result::Result<Answer, Failure> {
    let control = Control::default();
    let job = Job::new(((settings.seed[0] as u64) << 32) | settings.seed[1] as u64, &control);
    let (finish, finished) = channel();
    pool_of(settings.threads)?.in_place_scope(|scope| {
        scope.spawn(move |_| {
            let _ = finish.send(catch_unwind(AssertUnwindSafe(|| work(job))));
        });
        let mut stopped = false;
        loop {
            match finished.recv_timeout(WATCH_EVERY) {
                Ok(_) if stopped => return Err(Error::Cancelled.into()),
                Ok(outcome) => return Ok(outcome.map_err(Failure::panic)??),
                Err(RecvTimeoutError::Timeout) if stopped || carries_on(watch, &control) => {}
                Err(RecvTimeoutError::Timeout) => {
                    control.cancel();
                    stopped = true;
                }
                Err(lost) => return Err(Failure::internal(lost)),
            }
        }
    })
}

/// A pool that outlives its job, since starting threads takes longer than a small job does.
struct Kept {
    process: u32,
    threads: usize,
    pool: Rc<ThreadPool>,
}

/// Rayon's global pool won't do: it hangs in a forked child, as under `mclapply()`.
fn pool_of(threads: usize) -> std::result::Result<Rc<ThreadPool>, Failure> {
    thread_local! {
        /// One for jobs of a single thread, and one for the others.
        static KEPT: ManuallyDrop<RefCell<[Option<Kept>; 2]>> = const { ManuallyDrop::new(RefCell::new([None, None])) };
    }
    KEPT.with(|kept| {
        let (slot, process) =
            (&mut kept.borrow_mut()[usize::from(threads != 1)], std::process::id());
        // A forked child has its parent's pool but not its threads, so it must not wake or stop them.
        std::mem::forget(slot.take_if(|kept| kept.process != process));
        if let Some(kept) = slot.as_ref().filter(|kept| kept.threads == threads) {
            return Ok(kept.pool.clone());
        }
        let pool = Rc::new(
            ThreadPoolBuilder::new().num_threads(threads).build().map_err(Failure::internal)?,
        );
        *slot = Some(Kept { process, threads, pool: pool.clone() });
        Ok(pool)
    })
}

/// Lets R show progress and notice Ctrl-C. extendr makes the call at R's top level, so an interrupt
/// that `watch` itself misses comes back as an error instead of jumping over Rust's frames.
fn carries_on(watch: &Function, control: &Control) -> bool {
    let (done, total) = control.progress();
    watch
        .call(pairlist!(done as f64, total as f64))
        .is_ok_and(|answer| answer.as_bool() == Some(true))
}
