//! Assignment to names, tuples and subscripts.

use std::rc::Rc;

use super::Evaluator;
use super::scope::{Binding, Origin};
use crate::diagnostic::{Result, error, type_error, value_error};
use crate::ir::Usm;
use crate::syntax::{Expr, ExprKind, Name, Operator};
use crate::value::Value;

impl Evaluator {
    pub(super) fn assign(&mut self, targets: &[Expr], source: &Expr) -> Result<()> {
        let value = match targets {
            [Expr { kind: ExprKind::Subscript(_), .. }] => self.eval_lazily(source)?,
            [Expr { kind: ExprKind::Tuple(parts), .. }] => self.eval_for_parts(parts, source)?,
            [Expr { kind: ExprKind::Name(name), .. }] => {
                self.eval(source).and_then(|value| self.in_own_shape(name, value))?
            }
            _ => self.eval(source)?,
        };
        self.note_relative_offsets(&targets[0], source);
        let value = if targets.len() > 1 { self.detached(value)? } else { value };
        targets.iter().try_for_each(|target| self.bind(target, value.clone(), Origin::Plain))
    }

    /// A reshaped array as a buffer of its new shape, if nothing but `name` can tell that from a view. The schedules
    /// follow subscripts only along a buffer's own axes.
    fn in_own_shape(&mut self, name: &Name, value: Value) -> Result<Value> {
        let Value::Array(array) = &value else { return Ok(value) };
        let is_reshaped = *array.shape != *array.buffer().shape && array.fills_buffer() && array.shifts.is_empty();
        if !is_reshaped || !self.turns.is_empty() || array.buffer().usm != Usm::Device {
            return Ok(value);
        }
        // The name holds one reference to its old value, and this is the other.
        let is_replaced =
            |old: Value| matches!(&old, Value::Array(it) if it.shares(array) && Rc::strong_count(it) == 2);
        let views = 1 + usize::from(self.binding(name).slot().value.is_some_and(is_replaced));
        let is_alone = Rc::strong_count(array) == 1 && Rc::strong_count(&array.storage) == views;
        if is_alone && !array.storage.memo.borrow().is_some() { Ok(self.copy(array)?.into()) } else { Ok(value) }
    }

    /// The value for a tuple of targets. In `x[mask], y[mask] = ...`, its items need not be gathered.
    fn eval_for_parts(&mut self, targets: &[Expr], source: &Expr) -> Result<Value> {
        let array_of = |target: &Expr| {
            let ExprKind::Subscript(parts) = &target.kind else { return None };
            let ExprKind::Name(name) = &parts[0].kind else { return None };
            if let Some(Value::Array(array)) = self.find(name)?.slot().value { Some(array) } else { None }
        };
        let (ExprKind::Tuple(items), Some(arrays)) =
            (&source.kind, targets.iter().map(array_of).collect::<Option<Vec<_>>>())
        else {
            return self.eval(source);
        };
        if items.iter().any(|item| matches!(item.kind, ExprKind::Starred(_))) {
            return self.eval(source);
        }
        let value_of = |item| match self.eval_lazily(item)? {
            Value::Masked(masked) if arrays.iter().any(|array| array.shares(&masked.mask)) => {
                self.gathered(Value::Masked(masked))
            }
            value => Ok(value),
        };
        items.iter().map(value_of).collect::<Result<Vec<_>>>().map(Value::tuple)
    }

    /// Writes the target's parts from left to right.
    pub(super) fn bind(&mut self, target: &Expr, value: Value, origin: Origin) -> Result<()> {
        let mut parts = Vec::new();
        self.unpack(target, value, &mut parts)?;
        if parts.len() > 1 {
            self.prepare_field_writes(&mut parts)?;
            for (_, value) in &mut parts[1..] {
                *value = self.detached(value.clone())?;
            }
        }
        parts
            .into_iter()
            .try_for_each(|(target, value)| self.at(target.span, |this| this.bind_one(target, value, origin)))
    }

    fn unpack<'a>(&mut self, target: &'a Expr, value: Value, parts: &mut Vec<(&'a Expr, Value)>) -> Result<()> {
        let (ExprKind::Tuple(targets) | ExprKind::List(targets)) = &target.kind else {
            parts.push((target, value));
            return Ok(());
        };
        self.at(target.span, |this| {
            let mut items = this.items(&value)?;
            let starred = targets.iter().position(|target| matches!(target.kind, ExprKind::Starred(_)));
            if let Some(place) = starred.filter(|_| items.len() + 1 >= targets.len()) {
                let rest = items.drain(place..place + items.len() + 1 - targets.len()).collect();
                items.insert(place, this.list(rest)?);
            }
            if items.len() != targets.len() {
                return Err(value_error(format!(
                    "{} values cannot be unpacked into {} targets",
                    items.len(),
                    targets.len()
                )));
            }
            targets.iter().zip(items).try_for_each(|(target, item)| match &target.kind {
                ExprKind::Starred(target) => this.unpack(target, item, parts),
                _ => this.unpack(target, item, parts),
            })
        })
    }

    fn bind_one(&mut self, target: &Expr, value: Value, origin: Origin) -> Result<()> {
        match &target.kind {
            ExprKind::Name(name) => {
                let binding = self.binding(name);
                if let Some(field) = self.field(&binding).filter(|_| origin == Origin::Plain) {
                    return self.write_field(name, &field, value);
                }
                self.bind_name(&binding, value, origin)
            }
            ExprKind::Subscript(parts) => {
                let (container, index) = self.target(parts)?;
                self.set_item(&container, index, value)
            }
            ExprKind::Attribute(owner, name) => match self.eval(owner)? {
                Value::Object(object) => {
                    self.require_real_turn().and_then(|()| object.set_attribute(self, name, value))
                }
                Value::Namespace(scope) => self.bind_name(&scope.binding(name.clone()), value, origin),
                Value::Array(_) if **name == *"shape" => {
                    Err(crate::unsupported("setting `.shape`", "write `a = a.reshape(shape)`"))
                }
                owner => Err(error("AttributeError", format!("`{name}` of {} cannot be set", owner.described()))),
            },
            _ => Err(error("SyntaxError", "this cannot be assigned to")),
        }
    }

    fn bind_name(&mut self, binding: &Binding, value: Value, origin: Origin) -> Result<()> {
        if let (Value::Indexed(indexed), true) = (&value, binding.is_global()) {
            return Err(indexed.not_in_target(&binding.name));
        }
        self.write(binding, Some(value), origin);
        Ok(())
    }

    /// The container and the index of a subscript that is assigned to.
    fn target(&mut self, parts: &[Expr; 2]) -> Result<(Value, Value)> {
        let (container, index) = (self.eval(&parts[0])?, self.eval(&parts[1])?);
        if let Value::Array(_) = container {
            self.refuse_ambiguous(&parts[1])?;
        }
        Ok((container, index))
    }

    /// Refuses an `i`, `j` or `k` in a target that holds a value which the writer may have forgotten.
    fn refuse_ambiguous(&self, index: &Expr) -> Result<()> {
        let mut names = Vec::new();
        index.index_names(&mut names);
        let free = names.iter().find(|(name, _)| self.find(name).is_none());
        for (name, span) in &names {
            let Some(binding) = self.find(name) else { continue };
            let problem = match (binding.slot().origin, free) {
                (Origin::Leftover, _) => {
                    format!("`{name}` is left over from a finished loop, so this could mean one element or all")
                }
                (Origin::Plain, Some((free, _))) if binding.is_global() => {
                    format!("`{free}` is an index, but `{name}` holds a value")
                }
                _ => continue,
            };
            let hint =
                format!("to use `{name}` as an index, `del {name}` first; to use its value, give it another name");
            return Err(error("NameError", problem).hint(hint).at(&self.place.source, *span));
        }
        Ok(())
    }

    /// Marks the variables of a loop that has ended.
    pub(super) fn mark_leftovers(&mut self, target: &Expr) {
        let mut names = Vec::new();
        target.index_names(&mut names);
        for (name, _) in names {
            let binding = self.binding(name);
            let slot = binding.slot();
            if slot.origin == Origin::Loop {
                self.write(&binding, slot.value, Origin::Leftover);
            }
        }
    }

    /// `target op= source`.
    pub(super) fn update(&mut self, target: &Expr, operator: Operator, source: &Expr) -> Result<()> {
        let ExprKind::Subscript(parts) = &target.kind else {
            let old = self.eval(target)?;
            let operand = self.eval(source)?;
            return match (self.update_in_place(&old, operator, &operand)?, &target.kind) {
                (true, ExprKind::Name(name)) if self.binding(name).slot().value.is_some() => Ok(()),
                (true, _) => self.bind(target, old, Origin::Plain),
                (false, _) => self.binary(operator, old, operand).and_then(|new| self.bind(target, new, Origin::Plain)),
            };
        };
        let (container, index) = self.at(target.span, |this| this.target(parts))?;
        let old = self.at(target.span, |this| this.item_lazily(&container, index.clone()))?;
        let operand = self.eval_lazily(source)?;
        let is_view = matches!((&container, &old), (Value::Array(whole), Value::Array(part)) if whole.shares(part));
        match self.update_in_place(&old, operator, &operand)? {
            true if is_view || !matches!(container, Value::Array(_)) => Ok(()),
            true => self.set_item(&container, index, old),
            false => {
                let (was_masked, dtype) = (matches!(old, Value::Masked(_)), old.element_type());
                let new = self.binary(operator, old, operand)?;
                if let (true, Some(ty), Some(result)) = (was_masked, dtype, new.element_type()) {
                    crate::numeric::check_cast(result, ty.dtype)?;
                }
                self.set_item(&container, index, new)
            }
        }
    }

    /// Updates an array or a list where it is, and says whether it was one.
    fn update_in_place(&mut self, old: &Value, operator: Operator, operand: &Value) -> Result<bool> {
        match old {
            Value::Array(array) => {
                let result = self.binary(operator, old.clone(), operand.clone())?;
                self.write_result(array, result)?;
            }
            Value::List(list) if operator == Operator::Add => {
                self.items(operand)?.into_iter().try_for_each(|item| self.append(list, item))?
            }
            Value::List(list) if operator == Operator::Mul => self.change_list(list, |this, items| {
                let repeated = this.binary(operator, old.clone(), operand.clone())?;
                this.items(&repeated).map(|repeated| *items = repeated)
            })?,
            Value::None => return Err(type_error(format!("`{}=` needs a value, and this is None", operator.symbol()))),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
