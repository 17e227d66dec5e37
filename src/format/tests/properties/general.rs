//! General events and their arguments read as they were written, and a cut gives nothing that was not written.

use kymo_format::event::kind;
use kymo_format::general::{Arguments, General, Phase, Scope, Track, Value};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::seeded;

type Argument = (u32, Value<'static>);

fn general() -> impl Strategy<Value = General> {
    let track = || option::of(prop_oneof![any::<i64>().prop_map(Track::Number), any::<u32>().prop_map(Track::Name)]);
    let what = (any::<u32>(), select(&Phase::ALL), select(&Scope::ALL), any::<Option<u64>>());
    let place = prop_oneof![Just((None, None, None)), (any::<Option<u64>>(), track(), track())];
    (what, place, any::<(u64, f64)>()).prop_map(|((name, phase, scope, id), (time, process, thread), amounts)| {
        let duration = if phase == Phase::Complete { amounts.0 } else { 0 };
        let value = if phase == Phase::Counter { amounts.1 } else { 0.0 };
        General { name, phase, scope, id, time, process, thread, duration, value }
    })
}

fn arguments() -> impl Strategy<Value = Vec<Argument>> {
    let bytes = || vec(prop_oneof![Just(0), any::<u8>()], 0..26);
    let value = prop_oneof![
        prop_oneof![any::<i64>(), select(&[i64::MIN, -1, 0, i64::MAX])].prop_map(Value::Integer),
        any::<f64>().prop_map(Value::Float),
        any::<bool>().prop_map(Value::Boolean),
        bytes().prop_map(|bytes| Value::Text(bytes.into())),
        bytes().prop_map(|bytes| Value::Packed(bytes.into())),
    ];
    vec((any::<u32>(), value), 0..6)
}

fn encode(arguments: &[Argument], fields: &mut Vec<u64>) {
    arguments.iter().for_each(|(key, value)| value.encode(*key, |field| fields.push(field)));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn an_event_reads_as_it_was_written(event in general(), arguments in arguments()) {
        let mut fields = Vec::new();
        let kind = event.encode(|field| fields.push(field));
        let leading = fields.len();
        encode(&arguments, &mut fields);
        prop_assert!(leading <= 7);
        prop_assert_eq!(fields.len() - leading, arguments.iter().map(|(_, value)| value.fields()).sum::<usize>());
        prop_assert_eq!(Vec::from_iter(Arguments(&fields[leading..])), arguments);
        match (event.phase, event.is_displaced()) {
            (Phase::Begin | Phase::End, false) => {
                let expected = if event.phase == Phase::Begin { kind::BEGIN_WITH_ARGUMENTS } else { kind::NAMED_END };
                prop_assert_eq!((kind, &fields[..leading]), (expected, &[event.name.into()][..]));
            }
            _ => {
                prop_assert_eq!(kind, kind::GENERAL);
                prop_assert_eq!(General::decode(&fields), Ok(Some((event, Arguments(&fields[leading..])))));
                prop_assert!((0..leading).all(|cut| General::decode(&fields[..cut]).is_err()));
            }
        }
    }

    #[test]
    fn cut_arguments_read_up_to_the_last_whole_one(arguments in arguments()) {
        let mut fields = Vec::new();
        encode(&arguments, &mut fields);
        for cut in 0..fields.len() {
            let whole = arguments.iter().scan(cut, |left, argument| {
                *left = left.checked_sub(argument.1.fields())?;
                Some(argument.clone())
            });
            prop_assert_eq!(Vec::from_iter(Arguments(&fields[..cut])), Vec::from_iter(whole));
        }
    }
}
