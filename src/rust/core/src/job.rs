//! What every long computation carries: its random stream, its progress and its stop switch.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use crate::{Error, Result};

/// The state that a running job shares with whoever watches it.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Control {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Units of work finished, and units announced so far.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }
}

/// One task in a tree of tasks.
///
/// A task's random numbers follow from its place in the tree, not from the thread that runs it.
#[derive(Debug, Clone, Copy)]
pub struct Job<'a> {
    seed: u64,
    control: &'a Control,
    reports: bool,
}

impl<'a> Job<'a> {
    pub fn new(seed: u64, control: &'a Control) -> Self {
        Self { seed, control, reports: true }
    }

    pub fn rng(self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.seed)
    }

    /// A subtask with an independent stream.
    pub fn child(self, index: usize) -> Self {
        let mut rng = self.rng();
        rng.set_stream(index as u64 + 1);
        self.reseeded(rng.next_u64())
    }

    pub fn reseeded(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The same task with its progress hidden, for a parent that counts in larger units.
    pub fn quiet(self) -> Self {
        Self { reports: false, ..self }
    }

    pub fn announce(self, units: usize) {
        if self.reports {
            self.control.total.fetch_add(units as u64, Relaxed);
        }
    }

    pub fn advance(self, units: usize) {
        if self.reports {
            self.control.done.fetch_add(units as u64, Relaxed);
        }
    }

    /// Fails once the job is cancelled. Cheap enough for an inner loop.
    pub fn check(self) -> Result<()> {
        if self.control.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs a long library call that can't be stopped. If the job is cancelled, the call is left to
    /// finish on its own thread, and its answer is dropped.
    pub fn abandonable<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (finish, finished) = channel();
        let thread = std::thread::spawn(move || drop(finish.send(work())));
        loop {
            match finished.recv_timeout(Duration::from_millis(20)) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => std::panic::resume_unwind(
                    thread.join().expect_err("only a panic sends nothing"),
                ),
            }
        }
    }
}

#[cfg(test)]
impl Job<'static> {
    pub fn for_test(seed: u64) -> Self {
        Self::new(seed, Box::leak(Box::default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_depend_on_the_path_alone() {
        let first = |job: Job| job.rng().next_u64();
        let root = Job::for_test(1);
        assert_eq!(first(root.child(2)), first(Job::for_test(1).child(2)));
        assert_ne!(first(root.child(0)), first(root));
        assert_ne!(first(root.child(0).child(1)), first(root.child(1).child(0)));
    }

    #[test]
    fn a_cancelled_job_does_not_wait_for_a_library() {
        let control = Control::default();
        let job = Job::new(1, &control);
        assert_eq!(job.abandonable(|| 7), Ok(7));
        control.cancel();
        assert_eq!(
            job.abandonable(|| std::thread::sleep(Duration::from_secs(60))),
            Err(Error::Cancelled)
        );
    }

    #[test]
    fn quiet_tasks_hide_progress_but_still_stop() {
        let control = Control::default();
        let job = Job::new(1, &control);
        job.announce(5);
        job.advance(2);
        job.quiet().child(0).advance(100);
        assert_eq!(control.progress(), (2, 5));
        control.cancel();
        assert_eq!(job.quiet().check(), Err(Error::Cancelled));
    }
}
