//! Which events are one: spellings, privilege levels, and the kinds of core of a hybrid processor.

use hists_tests::recording::abi::flag;
use hists_tests::{Event, Recording, Sample, Scratch};

use crate::generated::{HOT, LEAF, columns, program};
use crate::profiles::rows;

/// Writes a recording in which each event has so many samples.
fn record(scratch: &Scratch, file: &str, events: &[(Event, usize)]) {
    let mut recording = Recording::new(events.iter().map(|(event, _)| event.clone()));
    for (position, (_, samples)) in events.iter().enumerate() {
        (0..*samples).for_each(|_| _ = recording.sample(Sample::at(HOT).event(position)));
    }
    scratch.write(file, recording.file());
}

fn cycles_called(name: &str) -> Event {
    Event { name: name.into(), ..Event::new("cycles") }
}

/// Writes a stream that has only its events' names. A line is an event, a function and its samples.
fn save(scratch: &Scratch, file: &str, lines: &[(&str, &str, u64)]) {
    let row = |(event, function, count): &(&str, &str, u64)| {
        rows(&[&format!(r#"x {function} {count} "count":{count},"event":"{event}""#)])
    };
    scratch.write(file, lines.iter().map(row).collect::<String>());
}

/// Each table's event and samples.
#[track_caller]
fn tables(scratch: &Scratch, inputs: &str) -> Vec<String> {
    let text = scratch.stdout(&format!("perf-hists report {inputs} --format json"));
    let document: serde_json::Value = text.parse().unwrap();
    let tables = document["tables"].as_array().unwrap().iter();
    tables.map(|it| format!("{} {}", it["event"].as_str().unwrap(), it["samples"])).collect()
}

#[test]
fn spellings_of_one_event_merge_and_compare() {
    let scratch = Scratch::new();
    record(&scratch, "plain", &[(cycles_called("cycles:P"), 5)]);
    record(&scratch, "pmu", &[(cycles_called("cpu/cycles/P"), 7)]);
    record(&scratch, "renamed", &[(cycles_called("my_own_name"), 1)]);
    save(&scratch, "saved", &[("cpu-cycles:ppp", "f", 20)]);
    scratch.write("text", "app 1 1.000000: 1 cpu/cycles,period=9/:  10 f+0x1 (/app)\n");
    for inputs in [
        "-i plain -i pmu -i renamed -i saved -i text",
        "-i text -i saved -i pmu -i renamed -i plain",
    ] {
        assert_eq!(tables(&scratch, inputs), ["cycles:P 34"]);
    }
    for new in ["pmu", "renamed", "saved", "text"] {
        let diff = scratch.run(&format!("perf-hists diff plain {new}")).succeeds();
        assert!(diff.stdout.starts_with("# Event 'cycles:P'"), "{}", diff.stdout);
        assert!(!diff.stderr.contains("cycles"), "{}", diff.stderr);
    }
}

#[test]
fn events_that_count_different_things_are_not_added_up() {
    let scratch = Scratch::new();
    save(&scratch, "user", &[("cycles:u", "f", 5)]);
    save(&scratch, "kernel", &[("cpu/cycles/k", "kernel`g", 7)]);
    assert_eq!(tables(&scratch, "-i user -i kernel"), ["cpu/cycles/k 7", "cycles:u 5"]);
    scratch.run("perf-hists diff user kernel").exits(1).says("none of the baseline's events");

    // Only the attribute tells that this one leaves out the kernel.
    let mut unmarked = cycles_called("mine");
    unmarked.flags |= flag::EXCLUDE_KERNEL;
    record(&scratch, "unmarked", &[(unmarked, 2)]);
    record(&scratch, "all", &[(cycles_called("cycles"), 3)]);
    assert_eq!(tables(&scratch, "-i all -i unmarked"), ["cycles 3", "mine 2"]);

    record(&scratch, "twice", &[(cycles_called("cycles:p"), 4), (cycles_called("cycles:pp"), 6)]);
    assert_eq!(tables(&scratch, "-i twice -i twice"), ["cycles:p 8", "cycles:pp 12"]);
}

#[test]
fn a_side_that_could_not_sample_the_kernel_is_compared_in_user_space() {
    let scratch = Scratch::new();
    save(&scratch, "user", &[("cycles:Pu", "work", 1000)]);
    save(&scratch, "root", &[("cycles:P", "work", 1000), ("cycles:P", "kernel`fault", 900)]);
    for sides in ["user root", "root user"] {
        let gate = scratch.run(&format!("perf-hists diff {sides} --max-regression 10")).succeeds();
        let table = gate.says("root: its cycles:P is compared as cycles:Pu").stdout;
        assert!(table.contains("Total for each run: +0.0%") && !table.contains("fault"), "{table}");
    }
}

/// `hot` has 2 samples on the small cores and 6 on the large, where `leaf` has 2 more.
fn hybrid() -> Scratch {
    let on = |name, pmu: u64| Event { config: pmu << 32, ..cycles_called(name) };
    let (scratch, mut recording) =
        program([on("cpu_atom/cycles/P", 10), on("cpu_core/cycles/P", 4)]);
    for (event, address, samples) in [(0, HOT, 2), (1, HOT, 6), (1, LEAF, 2)] {
        (0..samples)
            .for_each(|_| _ = recording.sample(Sample::at(address).event(event).period(10)));
    }
    scratch.record(&recording);
    scratch
}

#[test]
fn exports_of_a_hybrid_recording_have_both_kinds_of_core() {
    let scratch = hybrid();
    assert_eq!(tables(&scratch, ""), ["cpu_atom/cycles/P 2", "cpu_core/cycles/P 8"]);
    assert_eq!(scratch.stdout("perf-hists report --format folded"), "hot 80\nleaf 20\n");
    assert_eq!(scratch.stdout("perf-hists report --format folded --top 1"), "hot 80\n");
    assert_eq!(
        scratch.stdout("perf-hists report --format folded --no-group -S hot"),
        "cpu_atom/cycles/P;hot 20\ncpu_core/cycles/P;hot 60\n"
    );
    scratch.stdout("perf-hists report -o out.pb.gz");
    assert_eq!(tables(&scratch, "-i out.pb.gz"), ["cycles:P 10"]);

    let firefox = scratch.stdout("perf-hists report -o out.json.gz && gunzip < out.json.gz");
    let firefox: serde_json::Value = firefox.parse().unwrap();
    let tracks = firefox["threads"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(tracks.map(|track| &track["samples"]["length"])), [10]);
}

#[test]
fn pictures_and_listings_have_both_kinds_of_core() {
    let scratch = hybrid();
    for format in ["svg", "html"] {
        let picture =
            scratch.run(&format!("perf-hists report --format {format} -S hot")).succeeds();
        assert!(!picture.stderr.contains("the first of"), "{}", picture.stderr);
        let data = picture.stdout.split(r#"type="application/json">"#).nth(1).unwrap();
        let data: serde_json::Value = data.split("</script>").next().unwrap().parse().unwrap();
        let [section] = &data["sections"].as_array().unwrap()[..] else { panic!("{data}") };
        assert_eq!(section["name"], "cycles:P");
        // The share of `hot` is of all samples, also of those that the filter left out.
        assert_eq!(section["parts"][0]["tableTotal"], 100);
    }
    let listing = scratch.stdout("perf-hists annotate --format csv hot");
    assert_eq!(columns(&listing, "samples"), ["8", "0", "0", "0", "0", "0"]);
}

#[test]
fn work_that_moves_to_another_kind_of_core_is_no_regression() {
    let scratch = Scratch::new();
    let split = |file, atom, core| {
        save(&scratch, file, &[("cpu_atom/cycles/", "f", atom), ("cpu_core/cycles/", "f", core)]);
    };
    split("old", 100, 900);
    split("moved", 900, 100);
    split("slow", 1000, 1000);
    save(&scratch, "on_large_cores", &[("cpu_core/cycles/", "f", 1000)]);
    save(&scratch, "server", &[("cycles", "f", 1000)]);
    let gate = |sides: &str| scratch.run(&format!("perf-hists diff {sides} --max-regression 10"));
    for sides in
        ["old moved", "old server", "server old", "--old old old --new moved on_large_cores moved"]
    {
        let table = gate(sides).succeeds().stdout;
        assert!(table.contains("Total for each run: +0.0%"), "{sides}: {table}");
    }
    gate("old slow").exits(3).says("f is slower in slow: cycles +100.0%");
}

#[test]
fn a_hierarchy_of_parents_is_ordered_by_the_chosen_event_of_a_group() {
    let scratch = Scratch::new();
    let second = r#""event":"misses""#;
    let lines = ["x a;f 9", "x b;f 1", &format!("x a;f 2 {second}"), &format!("x b;f 8 {second}")];
    scratch.write("in", crate::profiles::rows(&lines));
    let found = crate::profiles::table(
        &scratch,
        "in --group -s parent,sym --parent '^[ab]$'",
        "--hierarchy --group-sort-idx 1",
        "",
    );
    assert_eq!([&found[0], &found[2]], ["10.00% 80.00% b", "90.00% 20.00% a"]);
}
