//! Analyses each function of a binary once, when an address in it is first asked about.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use hists_core::locks::locked;
use rustc_hash::FxHashMap;
use typed_arena::Arena;

use super::access::{Access, Direction, Landing, Target, Unknown};
use super::charge::{Culprit, Predecessors};
use super::code::graph::Graph;
use super::code::instruction::{self, Instruction, Quirk, WORD};
use super::code::{Machine, jump_tables};
use super::declarations::Declarations;
use super::flow;
use super::function::{Function, Location, Variable};
use super::image::Image;
use super::links::Links;
use super::model::Kind;
use super::program::{Program, Source};
use crate::LARGEST_FUNCTION;

type Outcome = Result<Arc<Analysed>, Unknown>;

/// The functions of one binary. All addresses here are link addresses.
#[derive(Default)]
pub struct Analyses {
    pub declarations: OnceLock<Arc<dyn Declarations>>,
    links: OnceLock<Links>,
    /// The analysis of each function, by the function's first address in its debug data or its
    /// symbol.
    functions: Mutex<FxHashMap<u64, Arc<OnceLock<Outcome>>>>,
}

/// The accesses of one function.
pub struct Analysed {
    /// One for each instruction, in the order of their addresses.
    pub accesses: Vec<Access>,
    predecessors: Predecessors,
}

impl Analyses {
    /// The function around an address.
    pub fn function(&self, image: &dyn Image, address: u64) -> Outcome {
        let machine = Machine::of(image.architecture().ok_or(Unknown::NoCode)?);
        let machine = machine.ok_or(Unknown::UnsupportedCode)?;
        let described = image.debug_types().and_then(|it| Some((it, it.function_at(address)?)));
        let bounds = || image.function_bounds(address).ok_or(Unknown::NoDebugData);
        let key = described.map_or_else(|| bounds().map(|it| it.start), |(_, it)| Ok(it.entry))?;
        let mut functions = locked(&self.functions);
        let cell = Arc::clone(functions.entry(key).or_default());
        drop(functions);
        let analyse = || {
            let (function, source) = match described {
                Some((dwarf, id)) => {
                    let function = dwarf.function(id).ok_or(Unknown::NoDebugData)?;
                    let source = function.unit.map(|unit| Source::Dwarf(dwarf, unit));
                    (function, source.unwrap_or(Source::Nothing))
                }
                None => self.declared(image, machine, bounds()?),
            };
            // The debug data of folded functions describes just one of them.
            let (function, source, cause) = match image.is_folded(function.entry) {
                true => (
                    Function { variables: Vec::new(), calls: Vec::new(), result: None, ..function },
                    source,
                    Unknown::Folded,
                ),
                false if matches!(source, Source::Nothing) => {
                    (function, source, Unknown::NoDebugData)
                }
                false => (function, source, Unknown::NoVariable),
            };
            let links = self.links.get_or_init(|| image.elf().map(Links::new).unwrap_or_default());
            let arena = Arena::new();
            Analysed::new(&Program::new(image, links, &function, source, &arena), machine, cause)
                .map(Arc::new)
        };
        cell.get_or_init(analyse).clone()
    }

    /// A function without DWARF. If it has a prototype, its parameters start in their registers.
    fn declared(
        &self,
        image: &dyn Image,
        machine: &Machine,
        code: Range<u64>,
    ) -> (Function, Source<'_>) {
        let mut function =
            Function { entry: code.start, ranges: vec![code], ..Function::default() };
        let Some(declarations) = self.declarations.get() else {
            return (function, Source::Nothing);
        };
        let prototype =
            image.symbol(function.entry).and_then(|it| declarations.prototype(&it.name.text()));
        let prototype = prototype.unwrap_or_default();
        let result = prototype.result.and_then(|id| declarations.type_of(id));
        let is_result_in_memory = result.is_some_and(|ty| ty.size > 2 * WORD);
        let taken = is_result_in_memory.then_some(machine.result_address);
        let registers = machine.arguments.iter().filter(|&&it| Some(it) != taken);
        // Only a small integer or a pointer takes exactly one general register. After any other
        // parameter, the registers of the later parameters are not known.
        let takes_one = |id: &_| {
            let ty = declarations.type_of(*id);
            ty.is_some_and(|ty| (1..=WORD).contains(&ty.size) && ty.kind != Kind::Float)
        };
        for (ty, &register) in prototype.parameters.into_iter().take_while(takes_one).zip(registers)
        {
            let (code, location) =
                (function.entry..function.entry.saturating_add(1), Location::Register(register, 0));
            function.variables.push(Variable { code, ty, piece: None, location });
        }
        (function, Source::Declarations(&**declarations))
    }
}

impl Analysed {
    /// `no_variable` is the cause that is given where no variable leads to an address.
    fn new(
        program: &Program,
        machine: &'static Machine,
        no_variable: Unknown,
    ) -> Result<Self, Unknown> {
        let code = decode(program, machine)?;
        let entry =
            instruction::position(&code, program.function.entry).ok_or(Unknown::UnsupportedCode)?;
        let jumps = jump_tables::find(&code, machine, program);
        let returns = |at: usize| {
            !program.callee(code[at].end(), flow::written_target(&code[at])).never_returns
        };
        let graph = Graph::new(&code, entry, &jumps, returns);
        let targets = flow::targets(program, machine, &code, &graph);
        let access = |(instruction, target): (&Instruction, Target)| Access {
            address: instruction.address,
            direction: instruction.memory.map(|memory| memory.direction),
            target: match target {
                _ if instruction.quirk == Quirk::Invalid => {
                    Target::Unknown(Unknown::UnsupportedCode)
                }
                Target::Unknown(Unknown::NoVariable) => Target::Unknown(no_variable),
                Target::Unknown(_) if !program.has_types() => Target::Unknown(no_variable),
                // Without variables, a local variable would pass for a spill.
                Target::Stack if !program.has_types() && !instruction.is_stack_operation() => {
                    Target::Unknown(no_variable)
                }
                other => other,
            },
        };
        let accesses = code.iter().zip(targets).map(access).collect();
        Ok(Self { accesses, predecessors: Predecessors::new(&code, &graph) })
    }

    /// The access that caused a sample.
    pub fn charge(&self, address: u64, landing: Landing) -> Access {
        let Ok(at) = self.accesses.binary_search_by_key(&address, |it| it.address) else {
            return Access::unknown(address, Unknown::UnsupportedCode);
        };
        match self.predecessors.culprit(at, landing) {
            Culprit::Instruction(at) => self.accesses[at].clone(),
            Culprit::Return(at) if self.accesses[at].direction.is_some() => {
                let direction = Some(Direction::Load);
                Access { address, direction, target: Target::Stack }
            }
            Culprit::Return(_) | Culprit::NoAccess => {
                Access { address, direction: None, target: Target::Nothing }
            }
            Culprit::Caller => Access::unknown(address, Unknown::AfterCall),
            Culprit::Doubtful => Access::unknown(address, Unknown::SeveralPaths),
        }
    }
}

fn decode(program: &Program, machine: &Machine) -> Result<Vec<Instruction>, Unknown> {
    let ranges = &program.function.ranges;
    if ranges.iter().map(|it| it.end - it.start).fold(0, u64::saturating_add) > LARGEST_FUNCTION {
        return Err(Unknown::UnsupportedCode);
    }
    let mut code = Vec::new();
    for range in ranges {
        let bytes = program.image.bytes(range.start, range.end - range.start);
        (machine.decode)(bytes.ok_or(Unknown::NoCode)?, range.start, &mut code);
    }
    Ok(code)
}
