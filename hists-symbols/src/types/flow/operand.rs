//! A memory operand: its address, the data there, and the value that a load of it gives.

use super::facts::Facts;
use super::place::{self, FieldOffset};
use super::reconcile::reconcile;
use super::state::State;
use super::value::{Base, Value};
use crate::types::access::{Data, Target, Unknown};
use crate::types::code::instruction::{Extension, Memory, Register, Role, Segment, Sum, WORD};
use crate::types::function::Space;
use crate::types::layout::{self, Holding};
use crate::types::links::Link;
use crate::types::model::Neighbours;

/// Where x86 keeps the stack's canary, from the thread pointer or in the area of a CPU.
const CANARY_OFFSET: i64 = 0x28;
/// The variable that has the canary on other processors, and in newer kernels.
const CANARY_SYMBOL: &str = "__stack_chk_guard";

/// The value of a sum, given those of the registers.
pub fn evaluate<'a>(
    facts: &Facts<'_, 'a>,
    sum: &Sum,
    get: impl Fn(Register) -> Value<'a>,
) -> Value<'a> {
    let mut value = sum.base.map_or(Value::exact(Base::Number, 0), &get);
    if let Some(index) = sum.index.map(&get) {
        let index = if sum.extension == Extension::None { index } else { index.narrowed() };
        value =
            if sum.scale == -1 { value.minus(index) } else { value.plus(index.times(sum.scale)) };
    }
    let is_address = sum.is_address
        || (sum.constant.unsigned_abs() > u16::MAX.into()
            && !value.is_pointer()
            && facts.program.image.is_fixed_address(sum.constant));
    match is_address {
        true => value.plus(Value::exact(Base::Static(Space::Global), sum.constant)),
        false => value.moved(sum.constant),
    }
}

/// The memory operand of the instruction at a position, in the state before it.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub memory: Memory,
    pub address: Value<'a>,
    at: usize,
    /// The value of the index register. A load may overwrite that.
    index: Value<'a>,
}

impl<'a> Operand<'a> {
    pub fn of(facts: &Facts<'_, 'a>, at: usize, state: &State<'a>) -> Option<Self> {
        let memory = facts.code[at].memory?;
        let value = evaluate(facts, &memory.address, |register| state.get(register));
        let address = match (memory.segment, value.base) {
            (Segment::Thread, Base::Number | Base::Static(Space::ThreadLocal)) => {
                value.plus(Value::exact(Base::Static(Space::Thread), 0))
            }
            (Segment::Thread, _) => Value::unknown(Unknown::UnnamedGlobal),
            (Segment::PerCpu, Base::Number | Base::Static(Space::Global)) => {
                Value { base: Base::Static(Space::PerCpu), ..value }
            }
            _ => value,
        };
        let index = memory.address.index.map_or(Value::UNDEFINED, |index| state.get(index));
        Some(Self { memory, address, at, index })
    }

    fn exactly(&self, space: Space) -> Option<i64> {
        (self.address.base == Base::Static(space) && self.address.stride == 0)
            .then_some(self.address.offset)
    }

    /// The link address, if it is known.
    pub fn global(&self) -> Option<u64> {
        self.exactly(Space::Global).map(i64::cast_unsigned)
    }

    pub fn target(&self, facts: &Facts<'_, 'a>) -> Target {
        let Memory { size, mask, role, .. } = self.memory;
        let on_stack = self.address.base == Base::Frame;
        match role {
            Role::Stack => return Target::Stack,
            Role::Block => return Target::Unknown(Unknown::Block),
            Role::Operand if self.is_canary(facts) => return Target::Canary,
            Role::Operand => {}
        }
        match self.field(facts, 0, size) {
            Ok(FieldOffset { ty, offset, is_indexed }) => {
                Target::Data(Data { ty: ty.clone(), offset, size, is_indexed, mask })
            }
            Err(Unknown::NoVariable) if on_stack && self.address.stride == 0 => Target::Stack,
            Err(Unknown::UnnamedGlobal) if self.is_constant(facts) => {
                Target::Unknown(Unknown::Constant)
            }
            Err(cause) => Target::Unknown(cause),
        }
    }

    fn is_canary(&self, facts: &Facts) -> bool {
        let symbol = self.global().and_then(|address| facts.program.image.symbol(address));
        let in_segment = self.exactly(Space::Thread).or(self.exactly(Space::PerCpu));
        (in_segment == Some(CANARY_OFFSET) && self.memory.segment != Segment::None)
            || symbol.is_some_and(|it| it.name.bytes().starts_with(CANARY_SYMBOL.as_bytes()))
    }

    /// Whether the operand is something that the compiler made, for which there is no variable.
    fn is_constant(&self, facts: &Facts) -> bool {
        let (image, address) = (facts.program.image, self.address.offset.cast_unsigned());
        match self.address.base {
            Base::Static(Space::Global) => image.is_read_only(address),
            _ => self.exactly(Space::Thread) == Some(0),
        }
    }

    /// The field at `size` bytes that start `skip` bytes into the operand.
    fn field(
        &self,
        facts: &Facts<'_, 'a>,
        skip: i64,
        size: u64,
    ) -> Result<FieldOffset<'a>, Unknown> {
        let field = |address: Value<'a>| facts.place(self.at, address.moved(skip))?.accessed(size);
        let cause = match field(self.address) {
            Err(cause) if cause != Unknown::Conflict && self.memory.segment == Segment::None => {
                cause
            }
            settled => return settled,
        };
        // A register has one value, but variables may point to several fields near it.
        let sum = &self.memory.address;
        let claims = facts.variables.claims_about(self.at, sum.base).iter();
        let addresses = claims.map(|claim| {
            evaluate(facts, sum, |it| if it == claim.register { claim.value } else { self.index })
        });
        let fields = Vec::from_iter(addresses.filter_map(|address| field(address).ok()));
        let outer = *fields
            .iter()
            .max_by_key(|it| (it.ty.size, layout::is_composite(it.ty)))
            .ok_or(cause)?;
        let is_part = |inner: &FieldOffset| {
            let start = outer.offset.checked_sub(inner.offset);
            !layout::is_composite(inner.ty)
                || start
                    .is_some_and(|start| layout::holds(outer.ty, start, inner.ty) != Holding::Not)
        };
        fields.iter().all(is_part).then_some(outer).ok_or(Unknown::Conflict)
    }

    /// The value of the word that starts `skip` bytes into the operand.
    pub fn load(&self, facts: &Facts<'_, 'a>, state: &State<'a>, skip: i64) -> Value<'a> {
        let (address, program) = (self.address.moved(skip), facts.program);
        if address.base == Base::Undefined || address.is_null() {
            return Value::UNDEFINED;
        }
        if address.base == Base::Frame && address.stride == 0 {
            let claims = facts.variables.pointers_in_slot(program, self.at, address.offset);
            // A variable may have been set through its address.
            let stored = state.slot(address.offset).filter(|it| claims.is_empty() || !it.is_null());
            if stored.is_some() || !claims.is_empty() {
                return reconcile(
                    facts,
                    self.at,
                    stored.unwrap_or(Value::UNKNOWN),
                    claims.iter().copied(),
                );
            }
        }
        if self.exactly(Space::Thread) == Some(0) && self.memory.segment == Segment::Thread {
            return address;
        }
        if let Some(link) =
            self.global().and_then(|it| program.got_entry(it.wrapping_add_signed(skip)))
        {
            return linked(facts, link);
        }
        match self.field(facts, skip, WORD) {
            Ok(field) => place::pointer_in(program, field.ty, field.offset)
                .unwrap_or(Value::unknown(Unknown::UntypedPointer)),
            Err(Unknown::UnnamedGlobal) => Value::UNKNOWN,
            Err(cause) => Value::unknown(cause),
        }
    }
}

/// The value of an entry of the GOT.
fn linked<'a>(facts: &Facts<'_, 'a>, link: Link) -> Value<'a> {
    let unnamed = Value::unknown(Unknown::UnnamedGlobal);
    match link {
        Link::Address(address) => Value::exact(Base::Static(Space::Global), address.cast_signed()),
        Link::ThreadLocal(offset) => {
            Value::exact(Base::Static(Space::ThreadLocal), offset.cast_signed())
        }
        Link::Import(name) => facts
            .program
            .imported_variable(&name)
            .map_or(unnamed, |ty| Value::object(ty, 0, Neighbours::Unknown)),
        Link::ThreadModule | Link::Other => unnamed,
    }
}
