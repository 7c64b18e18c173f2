//! A benchmark's results as a document.

use plyglass_report::{Block, Cell, Document, Table};
use plyglass_runs::{ArtifactRef, Compute, GpuProfile, KernelTime, RELEASE};

use super::meter::format_figure;
use super::{AdapterInfo, AutoChoice, Throughput};

#[derive(Clone, Debug)]
pub struct CpuResult {
    pub compute: Compute,
    pub worker_count: usize,
    pub throughput: Throughput,
}

/// Each field is filled in when its step ends.
#[derive(Clone, Debug, Default)]
pub struct GpuResult {
    pub throughput: Option<Throughput>,
    pub profile: Option<GpuProfile>,
    /// The message of the error that ended the steps.
    pub failure: Option<String>,
}

#[derive(Clone, Debug)]
pub struct BenchmarkReport {
    pub user_agent: String,
    pub adapter: Option<AdapterInfo>,
    pub model: ArtifactRef,
    pub parameter_count: usize,
    pub puzzle_set_name: String,
    pub cpu: CpuResult,
    pub gpu: GpuResult,
    /// Present once every step has ended.
    pub choice: Option<AutoChoice>,
}

fn create_table(header: &[&str], rows: Vec<Vec<Cell>>) -> Block {
    Block::Table(Table { header: header.iter().map(|&name| name.into()).collect(), rows })
}

/// The slowest kernel is first.
fn create_kernel_table(kernels: &[KernelTime], total_seconds: f64) -> Block {
    let create_row = |name: &str, dispatch_count: usize, seconds: f64| {
        let milliseconds = Cell::Number { value: seconds * 1e3, decimals: 2 };
        vec![name.into(), dispatch_count.into(), milliseconds, Cell::Percent(seconds / total_seconds)]
    };
    let mut kernels: Vec<_> = kernels.iter().collect();
    kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let mut rows: Vec<_> =
        kernels.iter().map(|kernel| create_row(&kernel.name, kernel.dispatch_count, kernel.seconds)).collect();
    rows.push(create_row("Total", kernels.iter().map(|kernel| kernel.dispatch_count).sum(), total_seconds));
    create_table(&["Kernel", "Dispatches", "Time (ms)", "Share (%)"], rows)
}

fn describe_kernel_table(profile: &GpuProfile) -> String {
    let GpuProfile { puzzle_count, unresolved_count, .. } = profile;
    let scope = if profile.is_truncated { "the first dispatches of one batch" } else { "one batch" };
    let unit = if *puzzle_count == 1 { "puzzle" } else { "puzzles" };
    let mut text = format!(
        "A kernel is one GPU program, and a dispatch is one launch of it. These times are from the GPU's timestamp \
         queries, for {scope} of {puzzle_count} {unit}."
    );
    if *unresolved_count > 0 {
        text += &format!(" Dispatches shorter than the timer's resolution count as zero: {unresolved_count} of them.");
    }
    text
}

fn list_profile_blocks(profile: &GpuProfile, throughput: Option<Throughput>) -> Vec<Block> {
    let mut blocks = vec![Block::Heading("Time in each WebGPU kernel".into())];
    let total_seconds: f64 = profile.kernels.iter().map(|kernel| kernel.seconds).sum();
    let Some(peak) = profile.matmul_flops_per_second.filter(|_| total_seconds > 0.0) else {
        blocks.push(Block::Text("This adapter's timestamp queries gave no times.".into()));
        return blocks;
    };
    let create_row = |label: &str, flops_per_second: f64| {
        let gigaflops = Cell::Number { value: flops_per_second / 1e9, decimals: 2 };
        vec![label.into(), gigaflops, Cell::Percent(flops_per_second / peak)]
    };
    let mut rows = vec![
        create_row(&format!("Plain matmul, {0} × {0}", profile.matmul_size), peak),
        create_row("Model, over its kernels' time", profile.flop_count / total_seconds),
    ];
    if let Some(Throughput::Measured(rate)) = throughput.filter(|_| !profile.is_truncated) {
        rows.push(create_row("Model, over a run's time", profile.flop_count / profile.puzzle_count as f64 * rate));
    }
    blocks.extend([
        create_kernel_table(&profile.kernels, total_seconds),
        Block::Text(describe_kernel_table(profile)),
        Block::Heading("Share of a plain matmul's rate".into()),
        create_table(&["Work", "GFLOP/s", "Share (%)"], rows),
        Block::Text(
            "A large matrix multiplication (matmul), alone and at the model's precision, shows the most that Plyglass's \
             matmul kernel does on this adapter. A model's rate counts the operations of its linear layers, and not \
             those of attention. A run's time includes the CPU's work between passes, and is measured separately, \
             without the cost of timing each kernel."
                .into(),
        ),
    ]);
    blocks
}

impl BenchmarkReport {
    fn describe_adapter(&self) -> String {
        let Some(AdapterInfo { name, is_software, has_timestamp_queries }) = &self.adapter else {
            return "none".into();
        };
        let name = if name.is_empty() { "unnamed" } else { name };
        let software = if *is_software { ", in software" } else { "" };
        let timestamps = if *has_timestamp_queries { "" } else { ", without timestamp queries" };
        format!("{name}{software}{timestamps}")
    }

    fn create_conditions(&self) -> Block {
        let ArtifactRef { name, sha256, .. } = &self.model;
        let millions = format_figure(self.parameter_count as f64 / 1e6);
        let conditions = [
            ("Model", format!("{name} ({sha256:.12}), {millions}M parameters")),
            ("Precision", self.cpu.compute.precision.to_string()),
            ("Puzzles", format!("{}, at the default settings", self.puzzle_set_name)),
            ("CPU", self.cpu.compute.device.clone()),
            ("WebGPU adapter", self.describe_adapter()),
            ("Browser", self.user_agent.clone()),
            ("Release", format!("Plyglass {RELEASE}")),
        ];
        Block::Conditions(conditions.into_iter().map(|(label, value)| (label.into(), value)).collect())
    }

    pub fn create_document(&self) -> Document {
        let CpuResult { worker_count, throughput, .. } = self.cpu;
        let unit = if worker_count == 1 { "worker" } else { "workers" };
        let mut figures = vec![(format!("CPU, {worker_count} {unit}"), throughput.to_string().into())];
        if let Some(throughput) = self.gpu.throughput {
            let is_software = self.adapter.as_ref().is_some_and(|adapter| adapter.is_software);
            let label = if is_software { "WebGPU, in software" } else { "WebGPU" };
            figures.push((label.into(), throughput.to_string().into()));
        }
        let mut blocks = vec![Block::Heading("Puzzles a second".into()), Block::Figures(figures)];
        if let Some(choice) = &self.choice {
            blocks.push(Block::Text(choice.to_string()));
        }
        if let Some(failure) = &self.gpu.failure {
            blocks.push(Block::Text(format!("WebGPU did not finish: {failure}.")));
        }
        if let Some(profile) = &self.gpu.profile {
            blocks.extend(list_profile_blocks(profile, self.gpu.throughput));
        }
        blocks.push(self.create_conditions());
        Document { title: format!("Benchmark of {}", self.model.name), blocks }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_profile() -> GpuProfile {
        let create_kernel =
            |name: &str, dispatch_count, seconds| KernelTime { name: name.into(), dispatch_count, seconds };
        GpuProfile {
            puzzle_count: 10,
            kernels: vec![create_kernel("first", 2, 0.001), create_kernel("second", 6, 0.003)],
            unresolved_count: 0,
            is_truncated: false,
            flop_count: 2e9,
            matmul_size: 1024,
            matmul_flops_per_second: Some(2e12),
        }
    }

    /// The rows of each table, as text.
    fn list_rows(profile: &GpuProfile) -> Vec<String> {
        let blocks = list_profile_blocks(profile, Some(Throughput::Measured(1000.0)));
        let tables = blocks.iter().filter_map(|block| if let Block::Table(table) = block { Some(table) } else { None });
        let format_row = |row: &Vec<Cell>| row.iter().map(Cell::to_string).collect::<Vec<_>>().join("|");
        tables.flat_map(|table| &table.rows).map(format_row).collect()
    }

    #[test]
    fn kernels_are_sorted_by_time_and_rates_are_shares_of_the_matmul() {
        let expected = [
            "second|6|3.00|75.0",
            "first|2|1.00|25.0",
            "Total|8|4.00|100.0",
            "Plain matmul, 1024 × 1024|2000.00|100.0",
            "Model, over its kernels' time|500.00|25.0",
            "Model, over a run's time|200.00|10.0",
        ];
        assert_eq!(list_rows(&create_profile()), expected);
    }

    #[test]
    fn a_truncated_profile_gives_no_rate_for_a_whole_run() {
        let rows = list_rows(&GpuProfile { is_truncated: true, ..create_profile() });
        assert_eq!(rows.last().unwrap(), "Model, over its kernels' time|500.00|25.0");
    }

    #[test]
    fn timestamps_without_times_give_no_figure() {
        assert!(list_rows(&GpuProfile { matmul_flops_per_second: None, ..create_profile() }).is_empty());
        assert!(list_rows(&GpuProfile { kernels: Vec::new(), ..create_profile() }).is_empty());
    }
}
