//! What follows from the table of attributes. `KYMO_UPDATE_DOCS=1` rewrites the reference in `docs/measurements.md`.

use std::path::Path;
use std::{env, fs};

use kymo_measurement::choice::{Wishes, for_run};
use kymo_measurement::store::{Scope, Store};
use kymo_measurement::{ATTRIBUTES, Attribute, Changes, Environment, Kind, Measurement};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const HEADING: &str = "| Attribute | Values | Default | Meaning | Status |\n|---|---|---|---|---|\n";

fn row(attribute: &Attribute) -> String {
    let alone = attribute.bare.filter(|_| !matches!(attribute.kind, Kind::Switch));
    let alone = alone.map(|value| format!("; alone `{value}`")).unwrap_or_default();
    let values = if let Kind::Switch = attribute.kind { "switch".into() } else { attribute.kind.expected() };
    let Attribute { name, default, help, .. } = attribute;
    format!("| `{name}` | {values}{alone} | `{default}` | {help} | {} |\n", attribute.status())
}

#[test]
fn the_reference_is_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/measurements.md");
    let page = fs::read_to_string(&path).unwrap();
    let (above, _) = page.split_once(HEADING).expect("the page ends with the table");
    let fresh = [above, HEADING, &ATTRIBUTES.iter().map(row).collect::<String>()].concat();
    if env::var_os("KYMO_UPDATE_DOCS").is_some() {
        return fs::write(path, fresh).unwrap();
    }
    assert!(page == fresh, "docs/measurements.md is stale; run KYMO_UPDATE_DOCS=1 cargo test -p kymo-measurement");
}

#[test]
fn the_defaults_written_out_are_a_measurement_that_breaks_no_rule() {
    let mut measurement = Measurement::new("all");
    measurement.apply(ATTRIBUTES.iter().map(|one| (one.name, one.parse(one.default).unwrap())).collect());
    assert_eq!(measurement.check(), Ok(()));
    assert_eq!(measurement.stored(None), Measurement::new("all").stored(None));
    assert!(ATTRIBUTES.iter().all(|one| one.bare.is_none_or(|bare| one.parse(bare).is_ok())));
}

fn changes() -> impl Strategy<Value = Changes> {
    let text = prop_oneof!["on|off|none|[0-9]{1,6}|1\\.5MB|2s|1\\.\\.2|0-3,8|drop|ompt", "[ -~\\n\\té]{0,12}"];
    let valid = |(index, text): (usize, String)| {
        let attribute = Some(&ATTRIBUTES[index]).filter(|attribute| attribute.has_flag)?;
        Some((attribute.name, attribute.parse(&text).ok()?))
    };
    let pairs = prop::collection::vec((0..ATTRIBUTES.len(), text), 0..12);
    pairs.prop_map(move |pairs| pairs.into_iter().filter_map(valid).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_recorder_gets_what_was_stored_edited_and_flagged(first in changes(), edit in changes(), flags in changes()) {
        let project = tempfile::tempdir().unwrap();
        let nothing: Environment = [("", ""); 0].into_iter().collect();
        let store = Store::around(project.path(), &nothing);
        let Ok(created) = store.create(Scope::Project, Measurement::new("m"), first) else { return Ok(()) };
        let kept = store.edit("m", None, edit).map_or(created, |[_, after]| after);
        prop_assert_eq!(store.find("m").unwrap().measurement.stored(None), kept.stored(None));

        let run = for_run(&nothing, project.path(), Some("m"), &flags);
        if let Some(run) = run.ok().filter(|run| !run.measurement.is_on("baseline")) {
            let process = Wishes::default().for_process(&run.variables.into_iter().collect(), Path::new("/"));
            prop_assert_eq!(process.faults, []);
            prop_assert_eq!(process.measurement.stored(Some(9)), run.measurement.stored(Some(9)));
        }
    }
}
