//! Go problems: browsing a set, labelling it, and generating a new one.

mod attempt;
mod label_form;
mod problem_set;
mod set_panel;

use leptos::prelude::*;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::library::{ArtifactKind, get_artifact_key};
use plyglass_site_state::route::Route;

use self::attempt::ProblemAttempt;
use self::problem_set::ProblemSet;
use self::set_panel::ProblemSetPanel;
use crate::browser::address::navigate;
use crate::components::loader::Loader;
use crate::components::messages::ErrorMessage;
use crate::components::pickers::UploadField;
use crate::state::use_app_state;

/// Takes the files of the set `set_key`, and then opens the route again.
#[component]
fn MissingSetNotice(set_key: Option<String>) -> impl IntoView {
    let router = use_app_state().router;
    let added = RwSignal::new(ArtifactRef::default());
    let message = RwSignal::new("this problem is from a file that is not in this browser: add that file here");
    let open_set = move |added: &ArtifactRef, _: Option<&ArtifactRef>, _| {
        if set_key.as_deref() == Some(get_artifact_key(added)) {
            router.load_address();
        } else {
            message.set("these files are kept, but they are not the ones that this link names");
        }
    };
    Effect::watch(move || added.get(), open_set, false);
    view! {
        <div class="stack column">
            <h1>"Go problems"</h1>
            {move || view! { <ErrorMessage message=message.get() /> }}
            <UploadField kind=ArtifactKind::Problems value=added />
            <a href=Route::GO.to_href()>"Open the other problems"</a>
        </div>
    }
}

#[component]
fn ProblemView(problem_set: ProblemSet) -> impl IntoView {
    let problem = problem_set.get_current_problem().clone();
    let problem_set = StoredValue::new(problem_set);
    let on_next = Callback::new(move |()| navigate(&problem_set.read_value().create_offset_route(1)));
    view! {
        <div class="table-top go-top">
            <p class="introduction">
                "Life-and-death problems from the game of Go. Solve them yourself, or "
                <a href=Route::Chat.to_href()>"test chat models"</a> " on them."
            </p>
            <ProblemAttempt problem on_next />
            <ProblemSetPanel problem_set />
        </div>
    }
}

#[component]
pub fn GoPage(set_key: Option<String>, problem_id: Option<String>) -> impl IntoView {
    let future = ProblemSet::load(use_app_state().library, set_key.clone(), problem_id);
    let render = move |problem_set| match problem_set {
        Some(problem_set) => view! { <ProblemView problem_set /> }.into_any(),
        None => view! { <MissingSetNotice set_key=set_key.clone() /> }.into_any(),
    };
    view! { <Loader future render /> }
}
