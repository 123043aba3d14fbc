//! The console, as a browser without scripts would use it. `tests/python` has a real one.

mod actions;
mod escaping;
mod event;
mod feed;
mod inbox;
mod links;
mod portal;
mod runs;
mod sessions;

use crate::support::*;

pub const PORTAL: &str = "/console/portal";

/// A visitor, with or without a session.
#[derive(Clone)]
pub struct Browser {
    client: Client,
    root: &'static str,
    csrf: String,
}

impl Browser {
    pub fn anonymous(host: &Client) -> Self {
        Self { client: host.anonymous(), root: "/console", csrf: String::new() }
    }

    /// Logs in with the client's key.
    #[track_caller]
    pub fn of(holder: &Client) -> Self {
        let anonymous = Self::anonymous(holder);
        let reply = anonymous.submit("/login", &[("key", key_of(holder))]);
        let cookie = reply.header("set-cookie").unwrap().split(';').next().unwrap();
        let browser = anonymous.with("cookie", cookie);
        Self { csrf: between(&browser.page("/login"), r#"name="csrf" value=""#, "\""), ..browser }
    }

    /// Opens a new link to an entity's portal.
    #[track_caller]
    pub fn in_portal(admin: &Client, entity: &str) -> Self {
        let link = admin.post(&format!("/api/entities/{entity}/portal"), json!({})).is(201);
        Self::by_link(admin, text(&link["url"]))
    }

    #[track_caller]
    fn by_link(host: &Client, url: &str) -> Self {
        let anonymous = Self::anonymous(host).under(PORTAL);
        let reply = anonymous.get(url.split_once(PORTAL).unwrap().1);
        assert_eq!(destination(&reply), "/portal/subscriptions");
        let cookie = reply.header("set-cookie").unwrap().split(';').next().unwrap();
        let browser = anonymous.with("cookie", cookie);
        let page = browser.page("/subscriptions/new");
        Self { csrf: between(&page, r#"name="csrf" value=""#, "\""), ..browser }
    }

    /// The same visitor, with the same cookie, at the pages under another root.
    pub fn under(&self, root: &'static str) -> Self {
        Self { root, ..self.clone() }
    }

    fn with(&self, header: &str, value: &str) -> Self {
        Self { client: self.client.with(header, value), ..self.clone() }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.client.get(&format!("{}{path}", self.root))
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        let reply = self.get(path);
        assert_eq!(reply.status, 200, "{path}: {}", reply.text);
        reply.text
    }

    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let mut body = form_urlencoded::Serializer::new(String::new());
        let body = body.extend_pairs(fields).append_pair("csrf", &self.csrf).finish();
        let client = self.client.with("content-type", "application/x-www-form-urlencoded");
        client.send("POST", &format!("{}{path}", self.root), body)
    }

    /// Submits a form that must be taken, and returns the path that it leads to.
    #[track_caller]
    pub fn act(&self, path: &str, fields: &[(&str, &str)]) -> String {
        destination(&self.submit(path, fields))
    }

    /// Asserts that the browser's cookie, which it never drops, now leads only to the login.
    #[track_caller]
    pub fn assert_logged_out(&self) {
        assert_contains(&destination(&self.get("/runs")), "/login");
    }

    /// The same visitor at another node.
    pub fn at(&self, node: &Client) -> Self {
        let cookie = self.client.headers()["cookie"].to_str().unwrap();
        Self { client: node.anonymous().with("cookie", cookie), ..self.clone() }
    }

    /// The page of the first item in the inbox.
    #[track_caller]
    pub fn first_in_inbox(&self) -> String {
        between(&self.page("/approvals"), r#"class="cover" href="/console"#, "\"")
    }

    /// Every page of a list, by its links.
    fn pages(&self, path: &str) -> Vec<String> {
        let next = |page: &String| {
            let link = page
                .contains(r#"rel="next""#)
                .then(|| between(page, r#"rel="next" href="/console"#, "\""));
            link.map(|link| self.page(&link.replace("&#38;", "&")))
        };
        std::iter::successors(Some(self.page(path)), next).collect()
    }
}

fn key_of(holder: &Client) -> &str {
    holder.headers()["authorization"].to_str().unwrap().strip_prefix("Bearer ").unwrap()
}

#[track_caller]
fn destination(reply: &Reply) -> String {
    assert_eq!(reply.status, 303, "{}", reply.text);
    reply.header("location").unwrap().split_once("/console").unwrap().1.to_owned()
}

#[track_caller]
fn between(text: &str, start: &str, end: &str) -> String {
    assert_contains(text, start);
    all_between(text, start, end).swap_remove(0)
}

fn all_between(text: &str, start: &str, end: &str) -> Vec<String> {
    text.split(start).skip(1).map(|rest| rest.split(end).next().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_refused(reply: &Reply, status: u16, words: &str) {
    assert_eq!(reply.status, status, "{}", reply.text);
    assert_contains(&reply.text, words);
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in: {text}");
}

fn page_of(run: &Run) -> String {
    format!("/runs/{}", run.id.split_once('/').unwrap().1)
}

/// The page that a browser reaches by the run's signed link.
fn link_page(host: &Client, run: &Run, query: &str) -> String {
    let browser = host.anonymous().with("accept", "text/html,application/xhtml+xml,*/*;q=0.8");
    destination(&browser.get(&run.link(query)))
}
