//! A move's probability without each attention head in turn.

use std::collections::BTreeSet;

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_interpret::{Block, HeadIndex};
use plyglass_report::lens::format_block;
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::explain::lens::find_probability;
use plyglass_worker::interpret_requests::{DescribePass, RankMoves};
use shakmaty::Position;
use shakmaty::uci::UciMove;

use super::diagram::Diagram;
use super::subject::{MoveSelect, StoredSubject, ViewNote};
use crate::components::loader::Loader;
use crate::components::messages::TaskStatus;
use crate::components::tables::{ScrollTable, TableHeader};
use crate::task::Task;

/// The legal moves' probabilities without each head that has been measured.
type Ablations = Vec<(HeadIndex, Vec<(UciMove, f64)>)>;

fn find_candidates(ablations: &Ablations, head: HeadIndex) -> Option<&[(UciMove, f64)]> {
    ablations.iter().find(|(other, _)| *other == head).map(|(_, candidates)| &candidates[..])
}

#[component]
fn HeadsPanel(subject: StoredSubject, blocks: BTreeSet<Block>, head_count: usize) -> impl IntoView {
    let current = subject.get_value();
    let played = RwSignal::new(current.choice);
    let selected = RwSignal::new(None);
    let ablations = RwSignal::new(Ablations::new());
    let list_heads = move |block| (0..head_count).map(move |head| HeadIndex { block, head });
    let mut pending: Vec<_> = blocks.iter().copied().flat_map(list_heads).collect();
    let task = Task::new();
    task.run("Removing each head…", async move {
        let subject = subject.get_value();
        while !pending.is_empty() {
            // The head that the user pressed goes first.
            let head =
                pending.remove(pending.iter().position(|&head| Some(head) == selected.get_untracked()).unwrap_or(0));
            let request =
                RankMoves { game: subject.to_game_text(), sampling: subject.sampling, ablated_head: Some(head) };
            let candidates = subject.send(request).await?;
            ablations.write().push((head, candidates));
        }
        Ok(())
    });
    let probability = Memo::new(move |_| find_probability(subject.read_value().get_candidates(), played.get()));
    let create_cell = move |head: HeadIndex| {
        let change = Memo::new(move |_| {
            Some(find_probability(find_candidates(&ablations.read(), head)?, played.get()) - probability.get())
        });
        view! {
            <td>
                <button
                    class:negative=move || change.get().is_some_and(|change| change > 0.0)
                    style=("--weight", move || change.get().unwrap_or(0.0).abs().sqrt().to_string())
                    aria-pressed=move || (selected.get() == Some(head)).to_string()
                    on:click=move |_| {
                        selected.update(|selected| *selected = Some(head).filter(|&head| *selected != Some(head)))
                    }
                >
                    {move || {
                        change.get().map_or("…".into(), |change| format!("{:+.0}", (change * 100.0).round() + 0.0))
                    }}
                </button>
            </td>
        }
    };
    let rows = blocks.into_iter().map(move |block| {
        view! {
            <tr>
                <th scope="row">{format_block(block)}</th>
                {list_heads(block).map(create_cell).collect_view()}
            </tr>
        }
    });
    let rows = rows.collect_view();
    let drawing = Signal::derive(move || match selected.get() {
        Some(head) => Drawing::from_candidates(
            find_candidates(&ablations.read(), head).unwrap_or_default(),
            ArrowColor::SecondModel,
        ),
        None => subject.read_value().draw_move(played.get()),
    });
    let describe_selection = move || {
        let head = selected.get()?;
        let (best, probability) = *find_candidates(&ablations.read(), head)?.first()?;
        let best = subject.read_value().format_move(best);
        Some(format!(
            "{}, without head {}: it prefers {best} ({}).",
            format_block(head.block),
            head.head + 1,
            percent(probability)
        ))
    };
    let columns: Vec<_> =
        ["Head".to_owned()].into_iter().chain((1..=head_count).map(|head| head.to_string())).collect();
    let position = current.game.position();
    view! {
        <div class="stage">
            <Diagram
                label="The moves without the chosen head"
                board=position.board().clone()
                orientation=position.turn()
                drawing
            />
            <p role="status">{describe_selection}</p>
        </div>
        <div class="side card stack heads">
            <h2>"Which heads the move depends on"</h2>
            <MoveSelect subject value=played />
            <p>{move || format!("With every head: {}", percent(probability.get()))}</p>
            <ScrollTable label="The change without each head">
                <TableHeader columns />
                <tbody>{rows}</tbody>
            </ScrollTable>
            <TaskStatus task />
            <ViewNote
                shows="Each number is the change in the move's probability, in points, when that head's output is set to zero, in every step that uses it. Press one to see the moves without it."
                limits="Heads that stand in for each other. The model never saw a zeroed head in training, so a large change may be general damage."
            />
        </div>
    }
}

#[component]
pub fn HeadsView(subject: StoredSubject) -> impl IntoView {
    let current = subject.get_value();
    let future = async move {
        let layout = current.send(DescribePass { game: current.to_game_text(), sampling: current.sampling }).await?;
        Ok((layout.stages.into_iter().flat_map(|stage| stage.blocks).collect(), layout.head_count))
    };
    view! { <Loader future render=move |(blocks, head_count)| view! { <HeadsPanel subject blocks head_count /> } /> }
}
