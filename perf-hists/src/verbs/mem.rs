//! `perf-hists mem`, which is `report --mem-mode -n` under the letters of `perf mem report`.

use clap::{Arg, ArgAction, ArgMatches, Command};
use hists_core::Result;

use crate::carry_out::carry_out;
use crate::inputs;
use crate::perf_options::Handling::{Ignored, Refused, Same};
use crate::perf_options::*;
use crate::syntax::Syntax;

const SYNTAX: Syntax =
    Syntax { verb: "mem", perf: &[NAMING, ANNOTATING, SAMPLES, PERF], ..super::report::SYNTAX };

const PERF: &[PerfOption] = &[
    ("-i --input=", Same),
    ("-C --cpu=", Same),
    ("-F --fields=", Same),
    ("-p --phys-data", Same),
    ("-s --sort=", Same),
    ("-U --hide-unresolved", Same),
    ("-x --field-separator=", Same),
    ("--data-page-size", Same),
    ("-f --force", Ignored),
    ("-t --type=", Ignored),
    ("-v --verbose", Ignored),
    ("-D --dump-raw-samples", Refused("`script -F +addr,+weight,+mem` lists each access")),
];

/// perf's flags that add a key, each with that key.
const MORE_KEYS: [(&str, &str); 2] =
    [("phys-data", "phys_daddr"), ("data-page-size", "data_page_size")];

const BY_TYPE: &str = "type-profile";
const KEYS_BY_TYPE: &str = "mem,snoop,tlb,type";

const EXAMPLES: &str = "\
Examples:
  perf mem record -- ./app
  perf-hists mem report --stdio -F overhead,cache,memory,sym";

pub fn command() -> Command {
    let [physical, page_size] = MORE_KEYS.map(|(name, key)| {
        Arg::new(name).long(name).action(ArgAction::SetTrue).help(format!("Add the key `{key}`"))
    });
    let by_type = Arg::new(BY_TYPE).short('T').long(BY_TYPE).action(ArgAction::SetTrue);
    let by_type = by_type.help(format!("Sort by {KEYS_BY_TYPE}, unless --sort is given"));
    Command::new(SYNTAX.verb)
        .about("Show which memory accesses take the time, and where they found their data")
        .after_help(EXAMPLES)
        .args([inputs::operands(), inputs::option(), physical.short('p'), page_size, by_type])
        .defer(|verb| SYNTAX.declare(verb))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut plan = SYNTAX.plan(matches)?;
    plan.inputs = inputs::after_report(SYNTAX.verb, matches)?;
    plan.collapse.mem_mode = true;
    plan.render.show_nr_samples |= plan.render.fields.is_empty();
    if matches.get_flag(BY_TYPE) {
        plan.collapse.sort.get_or_insert_with(|| KEYS_BY_TYPE.into());
    }
    for (_, key) in MORE_KEYS.into_iter().filter(|(flag, _)| matches.get_flag(flag)) {
        let before = plan.collapse.sort.take().map_or_else(|| "+".into(), |keys| keys + ",");
        plan.collapse.sort = Some(before + key);
    }
    carry_out(plan)
}
