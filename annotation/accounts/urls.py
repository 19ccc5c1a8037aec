from django.urls import path

from annotation.accounts import views

app_name = "accounts"
urlpatterns = [
    path("sign-in/", views.sign_in, name="sign_in"),
    path("sign-out/", views.sign_out, name="sign_out"),
    path("welcome/<uidb64>/<token>/", views.choose_password, name="choose_password"),
    path("account/", views.show_account, name="account"),
    path("account/password/", views.change_password, name="change_password"),
    path("account/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke_token"),
    path("people/", views.list_users, name="people"),
    path("people/<int:pk>/", views.edit_user, name="person"),
    path("people/<int:pk>/password-link/", views.create_password_link, name="password_link"),
]
