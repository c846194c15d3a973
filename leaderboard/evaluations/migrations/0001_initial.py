import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('challenges', '0001_initial'),
        ('submissions', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Evaluation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('scoring', 'Scoring'), ('scored', 'Scored'), ('refused', 'Refused'), ('failed', 'Failed')], default='queued', max_length=10)),
                ('priority', models.SmallIntegerField(default=0)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('lease_until', models.DateTimeField(null=True)),
                ('progress', models.FloatField(default=0)),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('started', models.DateTimeField(null=True)),
                ('finished', models.DateTimeField(null=True)),
                ('problems', models.JSONField(default=list)),
                ('notes', models.JSONField(default=list)),
                ('score', models.FloatField(null=True)),
                ('overall', models.JSONField(default=dict)),
                ('parts', models.JSONField(default=list)),
                ('draws', models.JSONField(default=list)),
                ('per_perturbation', models.JSONField(default=dict)),
                ('submission', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='evaluations', to='submissions.submission')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='evaluations', to='challenges.scoringversion')),
            ],
            options={
                'indexes': [models.Index(fields=['state', '-priority', 'id'], name='queue_order')],
                'constraints': [models.UniqueConstraint(fields=('submission', 'version'), name='scored_once'), models.CheckConstraint(condition=models.Q(models.Q(('score__isnull', False), ('state', 'scored')), models.Q(models.Q(('state', 'scored'), _negated=True), ('score__isnull', True)), _connector='OR'), name='only_scored_has_score')],
            },
        ),
    ]
