//! A model's samples, and their pass@k if the position has a goal.

use leptos::prelude::*;
use plyglass_eval::model::Inspection;
use plyglass_eval::statistics::{exact_pass_at_k, pass_at_k, percent};
use plyglass_site_state::inspection::{Goal, InspectionRequest, MoveVerdict, format_answer};

use crate::components::sample_chip::SampleChip;
use crate::components::term::Term;

#[component]
pub fn PassAtKTable(
    /// One for each sample.
    verdicts: Vec<MoveVerdict>,
    /// The exact probability that one sample reaches the goal. A model that reasons has none.
    success_probability: Option<f64>,
) -> impl IntoView {
    let sample_count = verdicts.len();
    let success_count = verdicts.iter().filter(|verdict| verdict.is_success()).count();
    let create_row = |k| {
        view! {
            <tr>
                <th scope="row">
                    {if k == 1 { "1 try ".into() } else { format!("{k} tries ") }} <small>
                        <Term text=format!("pass@{k}") />
                    </small>
                </th>
                <td>{pass_at_k(sample_count, success_count, k).map(percent)}</td>
                {success_probability.map(|probability| view! { <td>{percent(exact_pass_at_k(probability, k))}</td> })}
            </tr>
        }
    };
    let exact_header = success_probability.map(|_| {
        view! {
            <th scope="col">
                <Term text="Noise-free" />
            </th>
        }
    });
    // With one sample, both values of k are 1.
    let rows = [1, sample_count].into_iter().take(sample_count).map(create_row);
    view! {
        <table class="compact">
            <thead>
                <tr>
                    <th scope="col">"Finds it within"</th>
                    <th scope="col">"Sampled"</th>
                    {exact_header}
                </tr>
            </thead>
            <tbody>{rows.collect_view()}</tbody>
        </table>
    }
}

#[component]
pub fn SampleHeading(#[prop(into)] description: Signal<String>) -> impl IntoView {
    view! {
        <h3>
            <Term text="Samples" />
            " "
            <small>{description}</small>
        </h3>
    }
}

pub fn create_sample_list(request: &InspectionRequest, inspection: &Inspection) -> impl IntoView + use<> {
    let verdicts: Vec<_> = inspection.samples.iter().map(|sample| request.judge_move(sample.found)).collect();
    let chips = inspection.samples.iter().zip(&verdicts).enumerate().map(|(sample_index, (sample, &verdict))| {
        let text = format_answer(request.game.position(), sample.found);
        view! { <SampleChip text verdict sample_index /> }
    });
    let chips = chips.collect_view();
    let description = request.describe_samples(&verdicts);
    let success_probability = Some(request.compute_success_probability(&inspection.candidates));
    let table = (request.goal != Goal::None).then(|| view! { <PassAtKTable verdicts success_probability /> });
    view! {
        <div>
            <SampleHeading description />
            <ul class="samples" aria-label="Samples" tabindex="0">
                {chips}
            </ul>
        </div>
        {table}
    }
}
