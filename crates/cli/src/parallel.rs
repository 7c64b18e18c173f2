//! Jobs on threads, with their results handled on this one.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Mutex, mpsc};

use anyhow::Result;

/// Each thread makes its own worker, which takes the next job until none is left or `on_output` breaks.
pub fn run_jobs<Job, Output: Send, Worker: FnMut(Job) -> Output>(
    thread_count: usize,
    jobs: impl Iterator<Item = Job> + Send,
    create_worker: impl Fn() -> Worker + Sync,
    mut on_output: impl FnMut(Output) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let jobs = Mutex::new(jobs);
    let next_job = || jobs.lock().expect("iterators do not panic").next();
    std::thread::scope(|scope| {
        let (sender, outputs) = mpsc::sync_channel(thread_count);
        for _ in 0..thread_count {
            let sender = sender.clone();
            let create_worker = &create_worker;
            scope.spawn(move || {
                let mut worker = create_worker();
                while let Some(job) = next_job()
                    && sender.send(worker(job)).is_ok()
                {}
            });
        }
        drop(sender);
        for output in outputs {
            if on_output(output)?.is_break() {
                break;
            }
        }
        Ok(())
    })
}

/// Processes `items` with one resource for each thread, such as an engine. `on_output` receives the outputs in the
/// order of the items, so the thread count cannot change the result.
pub fn run_jobs_in_order<Resource, Item: Sync, Output: Send>(
    thread_count: usize,
    items: &[Item],
    create_resource: impl Fn() -> Result<Resource> + Sync,
    process: impl Fn(&mut Resource, usize, &Item) -> Result<Output> + Sync,
    mut on_output: impl FnMut(Output) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let process = &process;
    let create_worker = || {
        let mut resource = create_resource();
        move |(index, item)| {
            let resource = resource.as_mut().map_err(|error| anyhow::anyhow!("{error:#}"));
            (index, resource.and_then(|resource| process(resource, index, item)))
        }
    };
    let mut buffered_outputs = BTreeMap::new();
    let mut next_index = 0usize;
    run_jobs(thread_count, items.iter().enumerate(), create_worker, |(index, output)| {
        buffered_outputs.insert(index, output?);
        while let Some(output) = buffered_outputs.remove(&next_index) {
            next_index += 1;
            if on_output(output)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    })
}
