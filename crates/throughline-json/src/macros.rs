//! The [`json!`](crate::json) macro.

/// Builds a [`Value`](crate::Value) from JSON's syntax, in which any value can be a Rust expression
/// and any key a name or an expression in brackets. Expressions are borrowed.
#[macro_export]
macro_rules! json {
    (null) => { $crate::Value::Null };
    ([]) => { $crate::Value::Array($crate::Array::default()) };
    ({}) => { $crate::Value::Object($crate::Object::new()) };
    ([$($items:tt)+]) => { $crate::json!(@items [] $($items)+) };
    ({$($members:tt)+}) => { $crate::json!(@members [] $($members)+) };

    // Each rule moves one part into the list of those that are done. A part that is one token can
    // be JSON's own syntax, and any other is an expression.
    (@items [$($done:expr,)*]) => { $crate::Value::Array(vec![$($done),*].into()) };
    (@items [$($done:expr,)*] $item:tt $(, $($rest:tt)*)?) => {
        $crate::json!(@items [$($done,)* $crate::json!($item),] $($($rest)*)?)
    };
    (@items [$($done:expr,)*] $item:expr $(, $($rest:tt)*)?) => {
        $crate::json!(@items [$($done,)* $crate::json!($item),] $($($rest)*)?)
    };
    (@members [$($done:expr,)*]) => { $crate::Value::Object([$($done),*].into_iter().collect()) };
    (@members [$($done:expr,)*] $key:tt: $value:tt $(, $($rest:tt)*)?) => {
        $crate::json!(@members [$($done,)* $crate::json!(@member $key $value),] $($($rest)*)?)
    };
    (@members [$($done:expr,)*] $key:tt: $value:expr $(, $($rest:tt)*)?) => {
        $crate::json!(@members [$($done,)* $crate::json!(@member $key $value),] $($($rest)*)?)
    };
    (@member $key:tt $value:tt) => {
        ($crate::Str::from(::std::convert::AsRef::<str>::as_ref(&$key)), $crate::json!($value))
    };

    ($value:expr) => {{
        #[allow(unused_imports)]
        use $crate::leaf::{Converts as _, Serialises as _};
        (&$crate::leaf::Leaf(&$value)).value()
    }};
}

/// Turns an expression into a value: by conversion where there is one, which shares it, and else by
/// serialising it. A method that needs no further borrow of its receiver is preferred.
pub mod leaf {
    use crate::Value;

    pub struct Leaf<'a, T: ?Sized>(pub &'a T);

    pub trait Converts {
        fn value(&self) -> Value;
    }

    impl<T: Clone + Into<Value>> Converts for Leaf<'_, T> {
        fn value(&self) -> Value {
            self.0.clone().into()
        }
    }

    pub trait Serialises {
        fn value(&self) -> Value;
    }

    impl<T: serde::Serialize + ?Sized> Serialises for &Leaf<'_, T> {
        fn value(&self) -> Value {
            crate::to_value(self.0)
        }
    }
}
