//! Setting up a run of chat models.

mod endpoint;
mod form;
mod model_fields;

use leptos::prelude::*;
use plyglass_remote::chat::ChatScheduler;
use plyglass_runs::{ArtifactRef, ChatSpec, Run};

use self::endpoint::{EndpointFields, EndpointState};
use self::form::{ChatForm, ChatSettingsFields, QuestionFields};
use self::model_fields::ModelListFields;
use crate::components::fields::handle_submit;
use crate::components::form_actions::FormActions;
use crate::error::AppError;
use crate::execution::lifecycle::launch_run;
use crate::services::library::Library;
use crate::services::puzzles::read_questions;
use crate::state::use_app_state;
use crate::task::Task;

/// A run that the user has yet to confirm.
#[derive(Clone)]
struct ChatPlan {
    run: Run<ChatSpec>,
    estimate: String,
}

async fn plan_chat_run(library: Library, endpoint: EndpointState, form: ChatForm) -> Result<ChatPlan, AppError> {
    let request = untrack(|| form.to_request());
    let question_set = untrack(|| form.get_question_set().get());
    endpoint.fetch_catalogue().await?;
    let (questions, manifest, sha256) = read_questions(library, &question_set, request.selection.clone()).await?;
    let question_set = ArtifactRef { sha256, ..question_set };
    let run = request.plan(&endpoint.catalogue.read_untracked(), question_set, &questions, manifest)?;
    let mut estimate = ChatScheduler::new(&run, questions, None).describe_estimate();
    for model in run.spec.models.iter().filter(|model| !model.unsupported.is_empty()) {
        estimate += &format!(" {} ignores {}.", model.name, model.unsupported.join(", "));
    }
    Ok(ChatPlan { run, estimate })
}

#[component]
fn PlanConfirmation(plan: ChatPlan, task: Task) -> impl IntoView {
    let app = use_app_state();
    let ChatPlan { run, estimate } = plan;
    let start_run = move |_| task.run("Starting…", launch_run(app, run.clone()));
    view! {
        <p class="notice" role="status">
            {estimate}
        </p>
        <button type="button" class="primary large" disabled=move || task.is_busy() on:click=start_run>
            "Start"
        </button>
    }
}

#[component]
pub fn ChatSetupPage() -> impl IntoView {
    let library = use_app_state().library;
    let task = Task::new();
    let endpoint = EndpointState::new();
    let form = ChatForm::new();
    let plan = RwSignal::new(None);
    let discard_plan = move || {
        task.cancel();
        plan.set(None);
    };
    // A dropped set changes the form without an `input` event.
    Effect::watch(move || form.get_question_set().track(), move |(), _, _| discard_plan(), false);
    let estimate_cost = move || {
        task.run("Reading the problems and the prices…", async move {
            plan.set(Some(plan_chat_run(library, endpoint, form).await?));
            Ok(())
        });
    };
    let actions = move || match plan.get() {
        Some(plan) => view! { <PlanConfirmation plan task /> }.into_any(),
        None => view! {
            <button class="primary large" disabled=move || task.is_busy()>
                "Estimate the cost"
            </button>
        }
        .into_any(),
    };
    view! {
        <form class="stack column" on:submit=handle_submit(estimate_cost) on:input=move |_| discard_plan()>
            <h1>"Chat models"</h1>
            <p>
                "Score general-purpose chat models on Go problems or chess puzzles, through OpenRouter or any OpenAI-compatible server. "
                "You see the cost before anything is spent. Your key stays in this tab, and goes only to that server."
            </p>
            <div class="split">
                <div class="card stack">
                    <EndpointFields state=endpoint />
                    <ModelListFields models=form.models />
                </div>
                <div class="card stack">
                    <QuestionFields form />
                </div>
            </div>
            <div class="card stack">
                <ChatSettingsFields form />
            </div>
            <FormActions task>{actions}</FormActions>
        </form>
    }
}
