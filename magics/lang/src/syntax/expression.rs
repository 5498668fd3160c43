//! Lowers the parser's expressions.

use ruff_python_ast as py;
use ruff_text_size::Ranged;

use super::{
    Clause, Collection, Comparison, Expr, ExprKind, FormatPart, Lowering, Operator, Prefix, Stmt, StmtKind, span,
};
use crate::diagnostic::{Halt, Result, unsupported};
use crate::numeric::int_overflow;
use crate::value::Value;

impl Lowering<'_> {
    pub(super) fn expression(&mut self, node: &py::Expr) -> Result<Expr> {
        Ok(Expr { kind: self.nested(node, |this| this.kind(node))?, span: span(node) })
    }

    pub(super) fn expressions(&mut self, nodes: &[py::Expr]) -> Result<Vec<Expr>> {
        nodes.iter().map(|node| self.expression(node)).collect()
    }

    pub(super) fn or_none(&mut self, node: Option<&py::Expr>, parent: &impl Ranged) -> Result<Expr> {
        node.map_or(Ok(Expr { kind: ExprKind::Literal(Value::None), span: span(parent) }), |node| self.expression(node))
    }

    fn boxed(&mut self, node: &py::Expr) -> Result<Box<Expr>> {
        self.expression(node).map(Box::new)
    }

    fn pair(&mut self, a: &py::Expr, b: &py::Expr) -> Result<Box<[Expr; 2]>> {
        Ok(Box::new([self.expression(a)?, self.expression(b)?]))
    }

    fn kind(&mut self, node: &py::Expr) -> Result<ExprKind> {
        if let Some(whole) = whole_constant(node, 4).and_then(|whole| i64::try_from(whole).ok()) {
            return Ok(ExprKind::Literal(whole.into()));
        }
        Ok(match node {
            py::Expr::NumberLiteral(e) => ExprKind::Literal(match &e.value {
                py::Number::Int(int) => int.as_i64().ok_or_else(int_overflow)?.into(),
                py::Number::Float(float) => (*float).into(),
                py::Number::Complex { .. } => {
                    return Err(unsupported("complex numbers", "keep the real and imaginary parts in two arrays"));
                }
            }),
            py::Expr::BooleanLiteral(e) => ExprKind::Literal(e.value.into()),
            py::Expr::StringLiteral(e) => ExprKind::Literal(e.value.to_str().into()),
            py::Expr::NoneLiteral(_) => ExprKind::Literal(Value::None),
            py::Expr::EllipsisLiteral(_) => ExprKind::Literal(Value::Ellipsis),
            py::Expr::Name(e) => ExprKind::Name(e.id.as_str().into()),
            py::Expr::FString(e) => {
                let mut parts = Vec::new();
                for part in &e.value {
                    match part {
                        py::FStringPartRef::Literal(text) => parts.push(FormatPart::Text(text.as_str().into())),
                        py::FStringPartRef::FString(string) => parts.extend(self.format_parts(&string.elements)?),
                    }
                }
                ExprKind::Format(parts)
            }
            py::Expr::Tuple(e) => ExprKind::Tuple(self.expressions(&e.elts)?),
            py::Expr::List(e) => ExprKind::List(self.expressions(&e.elts)?),
            py::Expr::Dict(e) => {
                let entry = |item: &py::DictItem| {
                    Ok((item.key.as_ref().map(|key| self.expression(key)).transpose()?, self.expression(&item.value)?))
                };
                ExprKind::Dict(e.items.iter().map(entry).collect::<Result<_>>()?)
            }
            py::Expr::Slice(e) => {
                let [start, stop, step] = [&e.lower, &e.upper, &e.step].map(|part| self.or_none(part.as_deref(), e));
                ExprKind::Slice(Box::new([start?, stop?, step?]))
            }
            py::Expr::Starred(e) => ExprKind::Starred(self.boxed(&e.value)?),
            py::Expr::UnaryOp(e) => ExprKind::Unary(prefix(e.op), self.boxed(&e.operand)?),
            py::Expr::BinOp(e) => ExprKind::Binary(operator(e.op), self.pair(&e.left, &e.right)?),
            py::Expr::Compare(e) => {
                let links = e.ops.iter().map(|op| comparison(*op)).zip(self.expressions(e.comparators())?).collect();
                ExprKind::Compare(self.boxed(e.first_operand())?, links)
            }
            py::Expr::BoolOp(e) => self.connective(e.op, &e.values)?.kind,
            py::Expr::If(e) => ExprKind::Choice(Box::new([
                self.expression(&e.test)?,
                self.expression(&e.body)?,
                self.expression(&e.orelse)?,
            ])),
            py::Expr::Named(e) => ExprKind::Bind(self.pair(&e.target, &e.value)?),
            py::Expr::Attribute(e) => ExprKind::Attribute(self.boxed(&e.value)?, e.attr.as_str().into()),
            py::Expr::Subscript(e) => ExprKind::Subscript(self.pair(&e.value, &e.slice)?),
            py::Expr::Call(e) => {
                let keyword =
                    |k: &py::Keyword| Ok((k.arg.as_ref().map(|name| name.as_str().into()), self.expression(&k.value)?));
                let keywords = e.arguments.keywords.iter().map(keyword).collect::<Result<_>>()?;
                ExprKind::Call(self.boxed(&e.func)?, self.expressions(&e.arguments.args)?, keywords)
            }
            py::Expr::Lambda(e) => {
                ExprKind::Lambda(self.definition("<lambda>", span(e), Vec::new(), e.parameters.as_deref(), |this| {
                    Ok(vec![Stmt::new(StmtKind::Return(this.expression(&e.body)?), span(&*e.body))])
                })?)
            }
            py::Expr::ListComp(e) => {
                ExprKind::Comprehension(Collection::List, self.boxed(&e.elt)?, self.sources(&e.generators)?)
            }
            py::Expr::Generator(e) => {
                ExprKind::Comprehension(Collection::Generator, self.boxed(&e.elt)?, self.sources(&e.generators)?)
            }
            py::Expr::DictComp(e) => {
                let pair = ExprKind::Tuple(vec![self.or_none(e.key.as_deref(), e)?, self.expression(&e.value)?]);
                ExprKind::Comprehension(
                    Collection::Dict,
                    Box::new(Expr { kind: pair, span: span(e) }),
                    self.sources(&e.generators)?,
                )
            }
            _ => return Err(refusal(node)),
        })
    }

    /// `a and b and c` as `a and (b and c)`.
    fn connective(&mut self, op: py::BoolOp, operands: &[py::Expr]) -> Result<Expr> {
        let first = self.expression(&operands[0])?;
        if operands.len() == 1 {
            return Ok(first);
        }
        let rest = self.nested(&operands[1], |this| this.connective(op, &operands[1..]))?;
        let span = crate::diagnostic::Span { start: first.span.start, end: rest.span.end };
        let pair = Box::new([first, rest]);
        Ok(Expr { kind: if op.is_and() { ExprKind::And(pair) } else { ExprKind::Or(pair) }, span })
    }

    fn sources(&mut self, generators: &[py::Comprehension]) -> Result<Vec<Clause>> {
        let clause = |g: &py::Comprehension| {
            Ok(Clause {
                target: self.expression(&g.target)?,
                items: self.expression(&g.iter)?,
                tests: self.expressions(&g.ifs)?,
            })
        };
        generators.iter().map(clause).collect()
    }

    fn format_parts(&mut self, elements: &py::InterpolatedStringElements) -> Result<Vec<FormatPart>> {
        let mut parts = Vec::new();
        for element in elements {
            match element {
                py::InterpolatedStringElement::Literal(text) => parts.push(FormatPart::Text((*text.value).into())),
                py::InterpolatedStringElement::Interpolation(field) => {
                    parts.extend(field.debug_text.iter().map(|text| FormatPart::Text(text.as_str().into())));
                    let repr = match field.conversion {
                        py::ConversionFlag::None => field.debug_text.is_some() && field.format_spec.is_none(),
                        conversion => conversion != py::ConversionFlag::Str,
                    };
                    let spec = field.format_spec.as_ref().map(|spec| self.format_parts(&spec.elements)).transpose()?;
                    parts.push(FormatPart::Field {
                        value: self.expression(&field.expression)?,
                        repr,
                        spec: spec.unwrap_or_default(),
                    });
                }
            }
        }
        Ok(parts)
    }
}

/// The value of a short sum or power of integer literals, so that `2**63 - 1` can be written.
fn whole_constant(node: &py::Expr, depth: u32) -> Option<i128> {
    let inner = |node| whole_constant(node, depth.checked_sub(1)?);
    match node {
        py::Expr::NumberLiteral(literal) => literal.value.as_int()?.as_u64().map(i128::from),
        py::Expr::UnaryOp(e) if e.op == py::UnaryOp::USub => inner(&e.operand)?.checked_neg(),
        py::Expr::BinOp(e) => match e.op {
            py::Operator::Add => inner(&e.left)?.checked_add(inner(&e.right)?),
            py::Operator::Sub => inner(&e.left)?.checked_sub(inner(&e.right)?),
            py::Operator::Pow => inner(&e.left)?.checked_pow(inner(&e.right)?.try_into().ok()?),
            _ => None,
        },
        _ => None,
    }
}

fn refusal(node: &py::Expr) -> Halt {
    match node {
        py::Expr::Set(_) | py::Expr::SetComp(_) => unsupported("sets", "use a list or a tuple"),
        py::Expr::Yield(_) | py::Expr::YieldFrom(_) => {
            unsupported("`yield`", "append the values to a list, and return it")
        }
        py::Expr::Await(_) => unsupported("`await`", "leave it out: launches are already asynchronous"),
        _ => unsupported("this kind of string", "use a plain string or an f-string"),
    }
}

fn prefix(op: py::UnaryOp) -> Prefix {
    match op {
        py::UnaryOp::Invert => Prefix::Invert,
        py::UnaryOp::Not => Prefix::Not,
        py::UnaryOp::UAdd => Prefix::Plus,
        py::UnaryOp::USub => Prefix::Minus,
    }
}

pub(super) fn operator(op: py::Operator) -> Operator {
    match op {
        py::Operator::Add => Operator::Add,
        py::Operator::Sub => Operator::Sub,
        py::Operator::Mult => Operator::Mul,
        py::Operator::MatMult => Operator::MatMul,
        py::Operator::Div => Operator::Div,
        py::Operator::Mod => Operator::Mod,
        py::Operator::Pow => Operator::Pow,
        py::Operator::LShift => Operator::Shl,
        py::Operator::RShift => Operator::Shr,
        py::Operator::BitOr => Operator::Or,
        py::Operator::BitXor => Operator::Xor,
        py::Operator::BitAnd => Operator::And,
        py::Operator::FloorDiv => Operator::FloorDiv,
    }
}

fn comparison(op: py::CmpOp) -> Comparison {
    match op {
        py::CmpOp::Eq => Comparison::Order(Operator::Eq),
        py::CmpOp::NotEq => Comparison::Order(Operator::Ne),
        py::CmpOp::Lt => Comparison::Order(Operator::Lt),
        py::CmpOp::LtE => Comparison::Order(Operator::Le),
        py::CmpOp::Gt => Comparison::Order(Operator::Gt),
        py::CmpOp::GtE => Comparison::Order(Operator::Ge),
        py::CmpOp::Is => Comparison::Is(true),
        py::CmpOp::IsNot => Comparison::Is(false),
        py::CmpOp::In => Comparison::In(true),
        py::CmpOp::NotIn => Comparison::In(false),
    }
}
