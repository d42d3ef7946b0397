//! The last step of most verbs: completes the plan, and then runs it or prints it.

use std::io::{self, Write};

use hists_core::{Result, stage};
use perf_ingest::Listing;

use crate::plan::Plan;
use crate::{execute, pipeline};

/// Completes a plan, and then runs or prints it.
pub fn carry_out(mut plan: Plan) -> Result<()> {
    if let Some(listing) = plan.ingest.listing.take() {
        let listings = plan.listings(listing)?;
        // perf prints the threads' counters beneath the report, and other listings instead of it.
        if listing != Listing::Threads {
            return list(listings, plan.is_only_printed);
        }
        plan.render.stdio |= plan.render.browses();
        plan.trailing_listings = Some(listings);
    }
    plan.complete()?;
    execute::check_output(&plan)?;
    if plan.is_only_printed {
        return Ok(writeln!(io::stdout(), "{}", pipeline::of(&plan))?);
    }
    let listings = plan.trailing_listings.take().unwrap_or_default();
    execute::run(plan)?;
    list(listings, false)
}

/// Runs or prints `perf-ingest --listing` for each recording.
fn list(listings: Vec<perf_ingest::Options>, is_only_printed: bool) -> Result<()> {
    listings.into_iter().try_for_each(|options| match is_only_printed {
        true => Ok(writeln!(io::stdout(), "{}", options.command_line())?),
        false => perf_ingest::run(options, stage::ui()),
    })
}
