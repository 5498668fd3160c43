//! Python's built-ins that run over items.

use std::cmp::Ordering;
use std::rc::Rc;

use itertools::Itertools;

use super::Library;
use crate::diagnostic::{Result, error, value_error};
use crate::eval::Evaluator;
use crate::ir::{BinaryOp, DType, Scalar, UnaryOp};
use crate::numeric::range_of;
use crate::syntax::Operator;
use crate::value::{Args, Sequence, Type, Value};

/// Longer arrays are folded on the device, not item by item.
const FEW_ITEMS: usize = 32;

pub(super) fn define(library: &mut Library) {
    library.function("builtins.sum", sum);
    library.function("builtins.min", |ev, args| extreme(ev, args, Operator::Lt));
    library.function("builtins.max", |ev, args| extreme(ev, args, Operator::Gt));
    library.function("builtins.any", |ev, args| connect(ev, args, "any", Operator::Or));
    library.function("builtins.all", |ev, args| connect(ev, args, "all", Operator::And));
    library.function("builtins.zip", |ev, mut args| {
        let strict = args.keyword("strict");
        let parts = args.rest()?.into_iter().map(|part| ev.iterable(part)).collect::<Result<Vec<_>>>()?;
        if ev.truth(&strict)?
            && !parts
                .iter()
                .map(|part| ev.length(part).and_then(|n| ev.integer(&n)))
                .collect::<Result<Vec<_>>>()?
                .iter()
                .all_equal()
        {
            return Err(value_error("`zip` was given sequences of different lengths"));
        }
        Ok(ev.once("zip", Value::Sequence(Rc::new(Sequence::Zip(parts)))))
    });
    library.function("builtins.enumerate", |ev, args| {
        let [items, start] = args.take(["items", "start?"])?;
        let start = start.or(0);
        let stop = ev.binary(Operator::Add, start.clone(), (1i64 << 60).into())?;
        let parts = vec![super::builtins::range(ev, Args::new([start, stop]))?, ev.iterable(items)?];
        Ok(ev.once("enumerate", Value::Sequence(Rc::new(Sequence::Zip(parts)))))
    });
    library.function("builtins.reversed", |ev, args| {
        let [items] = args.take(["items"])?;
        let backwards = match &items {
            Value::Sequence(range) if let Sequence::Range { start, count, step, .. } = &**range => {
                let stop = ev.binary(Operator::Sub, start.clone(), (*step).into())?;
                let span = ev.binary(Operator::Mul, count.clone(), (*step).into())?;
                let start = ev.binary(Operator::Add, stop.clone(), span)?;
                Value::Sequence(Rc::new(Sequence::Range { start, count: count.clone(), step: -step, stop }))
            }
            _ => ev
                .iterable(items)
                .and_then(|items| ev.item(&items, Value::Slice([Value::None, Value::None, (-1).into()].into())))?,
        };
        Ok(ev.once("iterator", backwards))
    });
    library.function("builtins.sorted", |ev, args| {
        let [items, key, reverse] = args.take(["items", "key?", "reverse?"])?;
        ev.items(&items).and_then(|items| sorted(ev, items, &key, &reverse)).and_then(|items| ev.list(items))
    });
    library.function("builtins.map", |ev, mut args| {
        let function = args.positional.drain(..args.positional.len().min(1)).next().unwrap_or(Value::None);
        let rows = ev.call_named("builtins.zip", args).and_then(|rows| ev.items(&rows))?;
        let results = rows
            .iter()
            .map(|row| ev.items(row).and_then(|row| ev.call(&function, Args::new(row))))
            .collect::<Result<Vec<_>>>()?;
        Ok(ev.once("map", Value::tuple(results)))
    });
    library.function("builtins.filter", |ev, args| {
        let [test, items] = args.take(["function", "items"])?;
        let mut kept = Vec::new();
        for item in ev.items(&items)? {
            if keyed(ev, &test, &item).and_then(|holds| ev.truth(&holds))? {
                kept.push(item);
            }
        }
        Ok(ev.once("filter", Value::tuple(kept)))
    });
    library.function("builtins.iter", |ev, args| {
        let [items] = args.take(["items"])?;
        ev.iterable(items).map(|items| ev.once("iterator", items))
    });
    library.function("builtins.next", |ev, args| {
        let has_default = args.positional.len() > 1;
        let [iterator, default] = args.take(["iterator", "default?"])?;
        let Some(Sequence::Once { items: left, .. }) =
            (if let Value::Sequence(sequence) = &iterator { Some(&**sequence) } else { None })
        else {
            return Err(crate::type_error(format!("{} is not an iterator", iterator.described())));
        };
        let mut items = ev.items(&iterator)?.into_iter();
        let first = items.next().or(has_default.then_some(default));
        left.replace(Value::tuple(items));
        first.ok_or_else(|| error("StopIteration", "the iterator has no more items"))
    });
    library.function("itertools.product", |ev, mut args| {
        let repeat = ev.integer(&args.keyword("repeat").or(1))?.clamp(0, 64) as usize;
        let factors = args.rest()?.iter().map(|factor| ev.items(factor)).collect::<Result<Vec<_>>>()?;
        let factors = std::iter::repeat_n(factors, repeat).flatten().collect_vec();
        crate::limits::check_items(
            factors.iter().fold(factors.len(), |count, factor| count.saturating_mul(factor.len())),
        )?;
        Ok(ev.once("product", Value::tuple(factors.into_iter().multi_cartesian_product().map(Value::tuple))))
    });
}

fn keyed(ev: &mut Evaluator, key: &Value, item: &Value) -> Result<Value> {
    if key.is_none() { Ok(item.clone()) } else { ev.call(key, Args::new([item.clone()])) }
}

pub(super) fn sorted(ev: &mut Evaluator, items: Vec<Value>, key: &Value, reverse: &Value) -> Result<Vec<Value>> {
    // A merge sort, since a comparison may fail or be no true order.
    fn sort(ev: &mut Evaluator, mut items: Vec<(Value, Value)>, later: Ordering) -> Result<Vec<(Value, Value)>> {
        if items.len() < 2 {
            return Ok(items);
        }
        let mut right = sort(ev, items.split_off(items.len() / 2), later)?.into_iter().peekable();
        let mut merged = Vec::new();
        for item in sort(ev, items, later)? {
            while right.peek().map(|next| ev.order(&item.0, &next.0, 1)).transpose()? == Some(later) {
                merged.extend(right.next());
            }
            merged.push(item);
        }
        Ok(merged.into_iter().chain(right).collect())
    }
    let later = if ev.truth(reverse)? { Ordering::Less } else { Ordering::Greater };
    let items = items.into_iter().map(|item| Ok((keyed(ev, key, &item)?, item))).collect::<Result<_>>()?;
    Ok(sort(ev, items, later)?.into_iter().map(|(_, item)| item).collect())
}

fn sum(ev: &mut Evaluator, args: Args) -> Result<Value> {
    let [items, start] =
        args.take(["items", "start?"]).map_err(|halt| halt.hint("for an axis, write `np.sum(a, axis=0)`"))?;
    let mut total = start.or(0);
    if let (Value::Array(array), Some(first)) = (&items, total.element_type())
        && array.shape[0] > FEW_ITEMS
    {
        let dtype = Value::DType(first.promote(Type::strong(array.dtype())).dtype);
        return ev
            .numpy("sum", [items.clone(), 0.into(), dtype])
            .and_then(|rest| ev.binary(Operator::Add, total, rest));
    }
    let items = match &items {
        Value::Array(array) => (0..array.shape[0]).map(|place| ev.nth(&items, place.into())).collect::<Result<_>>()?,
        _ => ev.items(&items)?,
    };
    for item in items {
        total = ev.binary(Operator::Add, total, item)?;
    }
    Ok(total)
}

fn connect(ev: &mut Evaluator, args: Args, name: &str, operator: Operator) -> Result<Value> {
    let [items] = args.take(["items"])?;
    if items.shape().len() == 1 {
        return ev.numpy(name, [items]).and_then(|holds| ev.truth_value(&holds));
    }
    ev.items(&items)?.into_iter().try_fold((operator == Operator::And).into(), |so_far, item| {
        let holds = if matches!(item, Value::Indexed(_)) {
            ev.map(&[item], true, |x| x[0].cast(DType::Bool))?
        } else {
            ev.truth_value(&item)?
        };
        ev.binary(operator, so_far, holds)
    })
}

/// Python's `min` and `max`: the first item that no later one beats, so a NaN wins only if it comes first.
fn extreme(ev: &mut Evaluator, mut args: Args, beats: Operator) -> Result<Value> {
    let (key, default) = (args.keyword("key"), args.keyword("default"));
    let mut items = args.rest().map_err(|halt| halt.hint("for an axis, write `a.max(axis=0)` or `a.min(axis=0)`"))?;
    if let ([Value::Array(array)], true) =
        (&items[..], key.is_none() && items.iter().all(|item| matches!(item.shape(), &[length] if length > 0)))
    {
        let (first, dtype) = (ev.element(&array.picked(0, 0))?, array.dtype());
        let never = Scalar::F64(if beats == Operator::Gt { f64::NEG_INFINITY } else { f64::INFINITY });
        let numbers = match dtype.is_float() {
            true => ev.map(&[items[0].clone(), first], false, |x| {
                let skipped =
                    x[0].unary(UnaryOp::IsNan).binary(BinaryOp::And, &x[1].unary(UnaryOp::IsNan).unary(UnaryOp::Not));
                skipped.select(&crate::ir::Expr::literal(never.cast(dtype)), &x[0])
            })?,
            false => items[0].clone(),
        };
        return ev.numpy(if beats == Operator::Gt { "max" } else { "min" }, [numbers]);
    }
    if let [only] = &items[..] {
        items = ev.items(&only.clone())?;
    }
    let mut items = items.into_iter();
    let Some(mut best) = items.next() else {
        return Some(default)
            .filter(|default| !default.is_none())
            .ok_or_else(|| value_error("there are no items to choose from"));
    };
    let mut best_key = keyed(ev, &key, &best)?;
    for item in items {
        let item_key = keyed(ev, &key, &item)?;
        let wins = ev.binary(beats, item_key.clone(), best_key.clone())?;
        let alike = key.is_none() && item.exact_type().is_some() && item.exact_type() == best.exact_type();
        if matches!(wins, Value::Indexed(_))
            || (key.is_none() && wins.known().is_none() && wins.is_number() && (alike || ev.capturing()))
        {
            let bound = if beats == Operator::Gt { i64::max } else { i64::min };
            let ranges = [&item, &best].map(|number| range_of(number).unwrap_or((i64::MIN, i64::MAX)));
            let range = (bound(ranges[0].0, ranges[1].0), bound(ranges[0].1, ranges[1].1));
            best = ev.either(wins, item, best)?;
            best = ev.refine(best, |register| register.range = (register.ty.dtype == DType::I64).then_some(range));
            best_key = best.clone();
        } else if ev.truth(&wins).map_err(|halt| {
            halt.hint("for each cell, use `np.maximum` or `np.minimum`; for a whole array, `a.max()`")
        })? {
            (best, best_key) = (item, item_key);
        }
    }
    Ok(best)
}
