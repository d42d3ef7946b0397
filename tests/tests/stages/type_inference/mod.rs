//! Which type and field an instruction touches, in code from real compilers.

mod built;
mod generate;
mod known;
mod random;
