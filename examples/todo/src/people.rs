//! What the authorization server asks the app about its users.

use http::HeaderValue;
use mcp_backend::Error;
use mcp_backend::oauth::{self, Credentials, Holder, Users, Visit};

use crate::session::{Session, Sessions};
use crate::{Database, User, accounts, passwords};

pub(crate) struct People {
    pub(crate) database: Database,
    pub(crate) sessions: Sessions,
}

impl Users for People {
    type User = User;

    async fn user(&self, holder: &Holder, _: Visit<'_>) -> Result<Option<User>, Error> {
        Ok(self.database.user(holder.subject.clone()).await?)
    }

    async fn session(&self, visit: Visit<'_>) -> Result<Option<oauth::Session>, Error> {
        let Some(session) = self.sessions.find(visit.headers()).await? else {
            return Ok(None);
        };
        Ok(Some(describe(&session, self.sessions.cookie(&session)?)))
    }

    async fn sign_in(
        &self,
        typed: &Credentials,
        visit: Visit<'_>,
    ) -> Result<Option<oauth::Session>, Error> {
        let turn = passwords::turn(visit.extensions().get().cloned().unwrap_or_default()).await?;
        let user =
            accounts::check_password(turn, &self.database, typed.email(), typed.password()).await?;
        let Some(user) = user else { return Ok(None) };
        let session = self.sessions.start(user).await?;
        Ok(Some(describe(&session, self.sessions.cookie(&session)?)))
    }
}

fn describe(session: &Session, cookie: HeaderValue) -> oauth::Session {
    oauth::Session::new(&session.user.id)
        .name(&session.user.email)
        .id(session.csrf())
        .set_cookie(cookie)
}
