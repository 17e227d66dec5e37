//! The header of a cut and the names of its objects.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;

use crate::excerpt::{Selection, Window};
use crate::paraver::{Group, Header, Records};

/// The one that Paraver's cutter writes, and one for the ranks.
pub fn comments(original: &Path, selection: &Selection) -> impl Iterator<Item = String> {
    let Window { from, to } = selection.window;
    let (now, end) = (Timestamp::now().strftime("%Y%m%d%H%M%S"), to + u64::from(selection.is_marked));
    let path = original.to_string_lossy().replace(|letter: char| letter.is_control() || letter == '"', "?");
    let ranks = selection.ranks.as_ref().map(|_| format!(" Cut {selection}"));
    [format!("{now}:CUTTER:ORIGINAL:\"{path}\":{from}:{from}:{end}")].into_iter().chain(ranks)
}

/// For each application, how many of its tasks are chosen.
fn chosen(header: &Header, selection: &Selection) -> Vec<u32> {
    let count = |(offset, tasks): (usize, &Vec<_>)| {
        selection.count((offset + tasks.len()) as u32) - selection.count(offset as u32)
    };
    header.task_offsets().into_iter().zip(&header.applications).map(count).collect()
}

/// Applications and communicators that keep no task go.
pub fn cut(header: &Header, selection: &Selection) -> Header {
    let mut cut = Header { duration: selection.window.length(), ..header.clone() };
    if selection.ranks.is_none() {
        return cut;
    }
    let (offsets, mut numbers) = (header.task_offsets(), 1..);
    let applications: Vec<_> =
        chosen(header, selection).iter().map(|&tasks| (tasks > 0).then(|| numbers.next())?).collect();
    let new_application = |application: u32| *applications.get(application.checked_sub(1)? as usize)?;
    let new_task = |application: u32, task: u32| {
        let offset = *offsets.get(application.checked_sub(1)? as usize)? as u32;
        Some(selection.task(offset.checked_add(task.checked_sub(1)?)?)? - selection.count(offset) + 1)
    };
    let mut tasks = 0..;
    cut.applications
        .iter_mut()
        .for_each(|own| own.retain(|_| tasks.next().and_then(|task| selection.task(task)).is_some()));
    cut.applications.retain(|tasks| !tasks.is_empty());
    let group = |&Group { application, id, ref tasks }: &Group| {
        let tasks: Vec<_> = tasks.iter().filter_map(|&task| new_task(application, task)).collect();
        Some(Group { application: new_application(application).filter(|_| !tasks.is_empty())?, id, tasks })
    };
    cut.communicators = header.communicators.iter().filter_map(group).collect();
    let firsts: HashMap<_, _> =
        cut.communicators.iter().map(|group| ((group.application, group.id), group.tasks[0])).collect();
    let joined = |&[old, id, left, left_leader, right, right_leader]: &[u32; 6]| {
        let application = new_application(old)?;
        let leader =
            |side, leader| firsts.get(&(application, side)).map(|&first| new_task(old, leader).unwrap_or(first));
        Some([application, id, left, leader(left, left_leader)?, right, leader(right, right_leader)?])
    };
    cut.intercommunicators = header.intercommunicators.iter().filter_map(joined).collect();
    cut
}

/// The `.row`'s names. `places` gives each thread's place in `cut`. A name that is only a number follows the new one.
pub fn levels(
    records: &Records,
    cut: &Records,
    selection: &Selection,
    places: &[Option<usize>],
) -> Vec<(String, Vec<String>)> {
    let (tasks, applications) = (records.tasks(), chosen(&records.header, selection));
    let renamed = |level: &str, index: usize, name: &String| {
        let thread = match level {
            "THREAD" => index,
            "TASK" => tasks.get(index)?.start,
            "APPL" => return (*applications.get(index)? > 0).then(|| name.clone()),
            _ => return Some(name.clone()),
        };
        let numbered = |object: crate::paraver::Object| match level {
            "TASK" => format!("TASK {}.{}", object.application, object.task),
            _ => object.to_string(),
        };
        let new = cut.objects[(*places.get(thread)?)?];
        Some(if *name == numbered(records.objects[thread]) { numbered(new) } else { name.clone() })
    };
    let level = |(level, names): &(String, Vec<String>)| {
        (level.clone(), names.iter().enumerate().filter_map(|(index, name)| renamed(level, index, name)).collect())
    };
    records.labels.levels.iter().map(level).collect()
}
