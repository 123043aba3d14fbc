//! How a route is declared. The router, the OpenAPI document and the command line's client all
//! read the one declaration that [`routes!`](crate::routes) makes.

use percent_encoding::percent_decode_str;
use throughline_json::Value;

use super::openapi::OperationBuilder;
use crate::Scope;

/// A route. The implementing struct holds the parameters of its path.
pub trait Route: Sized + Send + Sync + 'static {
    type Body;
    type Reply;

    const INFO: &RouteInfo;

    /// Takes the segments that stand for the path's placeholders, in order and as they were sent.
    fn from_segments<'a>(segments: impl Iterator<Item = &'a str>) -> Self;

    /// The values of the path's placeholders, in order.
    fn path_values(&self) -> Vec<&str>;

    /// The segments of the path, with the placeholders filled in and nothing escaped.
    fn segments(&self) -> Vec<String> {
        let mut values = self.path_values().into_iter();
        let fill = |segment: &str| match segment.split_once('}') {
            Some((_, action)) => format!("{}{action}", values.next().unwrap_or_default()),
            None => segment.to_owned(),
        };
        Self::INFO.path.split('/').skip(1).map(fill).collect()
    }
}

/// Implemented by a route for each group `P` of query parameters or headers that it declares.
pub trait Accepts<P>: Route {}

/// The part of a declaration that is plain data.
pub struct RouteInfo {
    /// The name of the route's struct, from which its operation id follows.
    pub name: &'static str,
    /// In capitals. `ANY` takes every method.
    pub method: &'static str,
    /// Such as `/runs/{runId}`. The last placeholder may be followed by an action, as in `:pause`.
    pub path: &'static str,
    pub auth: Auth,
    /// A key needs all the scopes of any one entry.
    pub scopes: &'static [&'static [Scope]],
    pub group: &'static Group,
    /// Adds the route's prose and schemas to its operation in the OpenAPI document.
    pub describe: fn(&mut OperationBuilder),
}

/// Routes that share a tag in the OpenAPI document, and a format for errors.
pub struct Group {
    pub tag: &'static str,
    /// The lines of a doc comment.
    pub description: &'static [&'static str],
    pub errors: ErrorFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorFormat {
    /// OpenWOP's envelope, which is how an [`ApiError`](crate::ApiError) serialises.
    OpenWop,
    /// An RFC 9457 problem document.
    Eep,
}

/// Whether a route needs an API key, and where it looks for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Auth {
    Public,
    /// A key is checked if there is one.
    Optional,
    Key,
    /// The key may also be in `?api_key=`, since a browser can set no header on a stream or a socket.
    KeyOrQuery,
}

/// A kind of path parameter: its schema in the document, and how its segment is decoded.
pub trait PathParam: utoipa::ToSchema {
    fn decode(segment: &str) -> String {
        percent_decode_str(segment).decode_utf8_lossy().into_owned()
    }
}

impl PathParam for String {}

/// A reply that lists one page of items.
pub trait Page {
    type Item;

    /// The member that holds the items.
    const ITEMS: &str;
    /// The query parameter that takes [`Page::next_cursor`].
    const CURSOR: &str = "cursor";

    /// Where the next page starts, if there is one.
    fn next_cursor(&self) -> Option<&str>;
}

/// The body or reply of a route that takes or gives any JSON.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[schema(description = "Any JSON value")]
pub struct AnyJson(pub Value);

/// The reply of a route whose handler builds the response itself, such as a stream.
#[derive(utoipa::ToSchema)]
#[schema(description = "Any JSON value")]
pub struct Raw(pub Value);

/// Declares a group of routes. Each becomes a struct that implements [`Route`].
///
/// ```
/// # use throughline_protocol::api::*;
/// # use throughline_protocol::routes;
/// routes! {
///     /// What the document says of the tag.
///     group "Notes", errors: OpenWop;
///
///     /// The summary.
///     ///
///     /// The description.
///     PutNote: PUT "/api/notes/{noteId}" (id: Name) {
///         auth: Key(WorkflowsWrite & RunsRead | Admin),
///         params: [IdempotencyKey],
///         body: AnyJson,
///         reply: AnyJson { 200: "It was replaced", 201: "It is new" },
///     }
/// }
/// ```
///
/// - The parentheses name the path's placeholders in order, each with its [`PathParam`].
/// - `params` lists structs of query parameters or headers, which derive `IntoParams`.
/// - A reply that is not JSON names its media type, as in `200 as "text/plain": "…"`.
/// - A last key, `openapi: { … }`, is merged into the operation for what the others cannot say.
#[macro_export]
macro_rules! routes {
    (
        $(#[doc = $group_doc:literal])*
        group $tag:literal, errors: $errors:ident;
        $(
            $(#[doc = $doc:literal])+
            $name:ident: $method:ident $path:literal $(($($field:ident: $kind:ty),+))? {
                auth: $auth:ident $(($($($scope:ident)&+)|+))?,
                $(params: [$($params:ty),+],)?
                $(body: $body:ty,)?
                reply: $reply:ty { $($status:literal $(as $media:literal)?: $meaning:literal),+ $(,)? },
                $(openapi: $extra:tt,)?
            }
        )+
    ) => {
        const GROUP: $crate::api::Group = $crate::api::Group {
            tag: $tag,
            description: &[$($group_doc),*],
            errors: $crate::api::ErrorFormat::$errors,
        };
        $(
            $(#[doc = $doc])+
            #[derive(Clone, Debug)]
            pub struct $name { $($(pub $field: String,)+)? }

            #[allow(unused_mut, unused_parens, unused_variables)]
            impl $crate::api::Route for $name {
                type Body = ($($body)?);
                type Reply = $reply;

                const INFO: &$crate::api::RouteInfo = &$crate::api::RouteInfo {
                    name: stringify!($name),
                    method: stringify!($method),
                    path: $path,
                    auth: $crate::api::Auth::$auth,
                    scopes: &[$($(&[$($crate::Scope::$scope),+]),+)?],
                    group: &GROUP,
                    describe: |operation| {
                        operation.prose(&[$($doc),+]);
                        $($(operation.path_param::<$kind>();)+)?
                        $($(operation.params::<$params>();)+)?
                        $(operation.body::<$body>();)?
                        $(operation.reply::<$reply>($status, &[$($media)?], $meaning);)+
                        $(operation.merge(throughline_json::json!($extra));)?
                    },
                };

                fn from_segments<'a>(mut segments: impl Iterator<Item = &'a str>) -> Self {
                    Self { $($(
                        $field: <$kind as $crate::api::PathParam>::decode(segments.next().unwrap_or_default()),
                    )+)? }
                }

                fn path_values(&self) -> Vec<&str> {
                    vec![$($(&self.$field),+)?]
                }
            }

            $($(impl $crate::api::Accepts<$params> for $name {})+)?
        )+
    };
}

/// Declares a [`Page`] that has its items under one name, and `nextCursor` while more remain.
#[macro_export]
macro_rules! page {
    ($name:ident { $items:ident: [$item:ident] }) => {
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub struct $name {
            pub $items: Vec<$item>,
            /// Present only while more remain.
            #[serde(rename = "nextCursor", skip_serializing_if = "Option::is_none")]
            pub next_cursor: Option<String>,
        }

        impl $crate::api::Page for $name {
            type Item = $item;

            const ITEMS: &str = stringify!($items);

            fn next_cursor(&self) -> Option<&str> {
                self.next_cursor.as_deref()
            }
        }
    };
}
