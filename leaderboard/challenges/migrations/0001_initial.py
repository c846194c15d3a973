import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Challenge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(max_length=64, unique=True)),
                ('title', models.CharField(max_length=120)),
                ('description', models.TextField(blank=True)),
                ('credit', models.TextField(blank=True)),
                ('simulated', models.BooleanField(default=False)),
                ('created', models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name='Phase',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=80)),
                ('current_number', models.PositiveIntegerField(default=1)),
                ('challenge', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='phases', to='challenges.challenge')),
            ],
        ),
        migrations.CreateModel(
            name='ScoringVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('preset_name', models.CharField(max_length=40)),
                ('ranked', models.JSONField()),
                ('shown', models.JSONField()),
                ('real_sha256', models.CharField(max_length=64)),
                ('reference_key', models.CharField(max_length=64)),
                ('engine_version', models.PositiveIntegerField()),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('phase', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='challenges.phase')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('phase', 'number'), name='version_number')],
            },
        ),
    ]
