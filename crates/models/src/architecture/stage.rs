//! The points of a forward pass at which the state can be read.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stack {
    /// The only stack of a model that is not hierarchical.
    Main,
    Low,
    High,
}

/// A transformer block's parameters. An HRM runs each block many times in a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Block {
    pub stack: Stack,
    pub layer: usize,
}

/// Every index counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageKind {
    Embedding,
    Layer { layer: usize },
    LowStep { segment: usize, cycle: usize, step: usize },
    HighStep { segment: usize, cycle: usize },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    pub kind: StageKind,
    /// The blocks that run between the previous stage and this one.
    pub blocks: Vec<Block>,
}

const EMBEDDING: Stage = Stage { kind: StageKind::Embedding, blocks: Vec::new() };

pub(super) fn list_layer_stages(layer_count: usize) -> Vec<Stage> {
    let create_stage =
        |layer| Stage { kind: StageKind::Layer { layer }, blocks: vec![Block { stack: Stack::Main, layer }] };
    [EMBEDDING].into_iter().chain((0..layer_count).map(create_stage)).collect()
}

/// The nested cycles of one segment of an HRM.
pub(super) struct Cycles {
    pub high_cycles: usize,
    pub low_cycles: usize,
}

impl Cycles {
    pub fn list_stages(&self, segment_count: usize, low_layer_count: usize, high_layer_count: usize) -> Vec<Stage> {
        let list_blocks = |stack, layer_count| (0..layer_count).map(|layer| Block { stack, layer }).collect();
        let mut stages = vec![EMBEDDING];
        for segment in 0..segment_count {
            for cycle in 0..self.high_cycles {
                for step in 0..self.low_cycles {
                    let kind = StageKind::LowStep { segment, cycle, step };
                    stages.push(Stage { kind, blocks: list_blocks(Stack::Low, low_layer_count) });
                }
                let kind = StageKind::HighStep { segment, cycle };
                stages.push(Stage { kind, blocks: list_blocks(Stack::High, high_layer_count) });
            }
        }
        stages
    }
}
