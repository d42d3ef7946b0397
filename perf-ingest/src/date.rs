//! The date of a run, as perf's header prints it.

use time::OffsetDateTime;

/// The fact that gives a run's date.
pub fn captured_on(nanoseconds: u64) -> Option<(String, String)> {
    Some(("captured on".to_owned(), date(nanoseconds)?))
}

fn date(nanoseconds: u64) -> Option<String> {
    let time = OffsetDateTime::from_unix_timestamp_nanos(nanoseconds.into()).ok()?;
    let (weekday, month) = (time.weekday().to_string(), time.month().to_string());
    let (day, (hour, minute, second), year) = (time.day(), time.to_hms(), time.year());
    Some(format!("{weekday:.3} {month:.3} {day:2} {hour:02}:{minute:02}:{second:02} {year} UTC"))
}
